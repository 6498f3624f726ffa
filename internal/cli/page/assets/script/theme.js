// The system's light or dark, until the user chooses the other.

function listenToTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = history.state?.theme ?? "";
  // The browser keeps an entry's state over a reload, and no privacy setting blocks it.
  const remember = () => history.replaceState({ ...history.state, theme: dataset.theme }, "");
  addEventListener("hashchange", remember);
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    remember();
  });
}
