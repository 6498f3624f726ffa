// Shows a text of any length, a page at a time.

const PAGE_LINES = 500;
const PAGE_CHARACTERS = 60000;

// Line breaks and tabs stay. All else that could move or hide text is spelled out.
function preformatted(attributes, text) {
  const spelled = text.replace(/[^\n\t]+/g, (line) => printable(line.replace(/\r$/, "")));
  return element("pre", attributes, new Text(spelled));
}

// The page that the reader has turned to, by the key of its text.
const openPages = new Map();

// Returns where each page starts in the text, and its first and last line. A very long line goes on over several pages.
function paginate(text) {
  const pages = [];
  for (let start = 0, line = 1; start < text.length; ) {
    const room = text.slice(start, start + PAGE_CHARACTERS);
    const lines = room.split(/(?<=\n)/, PAGE_LINES);
    const isCutInALine = start + room.length < text.length && !lines.at(-1).endsWith("\n");
    if (isCutInALine && lines.length > 1) lines.pop();
    const page = lines.join("").replace(/[\uD800-\uDBFF]$/, (half) => (isCutInALine ? "" : half));
    pages.push({ text: page, first: line, last: line + lines.length - 1 });
    start += page.length;
    line = pages.at(-1).last + (page.endsWith("\n") ? 1 : 0);
  }
  return pages;
}

function pagedText(key, className, text) {
  if (!text) return null;
  const pages = paginate(text);
  const number = Math.min(openPages.get(key) ?? 0, pages.length - 1);
  const { first, last, text: shown } = pages[number];
  // A button that leads nowhere is not disabled, since it would lose the focus.
  const button = (name, to) => {
    const page = Math.min(Math.max(to, 0), pages.length - 1);
    const leadsNowhere = page === number && ["Previous", "Next"].includes(name);
    return element("button", { type: "button", value: page, name, "aria-disabled": leadsNowhere }, name);
  };
  return element("div", { class: "paged", "data-key": key },
    pages.length > 1 && element("div", "pager",
      element("span", { role: "status" }, `Lines ${exact(first)}–${exact(last)} of ${exact(pages.at(-1).last)}`),
      button("Start", 0), button("Previous", number - 1), button("Next", number + 1), button("End", Infinity)),
    preformatted({ class: className, tabindex: 0 }, shown));
}

function turnPage(button) {
  const paged = button.closest(".paged");
  if (button.ariaDisabled === "true") return;
  openPages.set(paged.dataset.key, Number(button.value));
  draw();
  const text = paged.querySelector("pre");
  text.scrollTop = ["Previous", "End"].includes(button.name) ? text.scrollHeight : 0;
}
