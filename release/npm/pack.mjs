// Makes npm's packages in dist/ from the binaries that goreleaser has built there: one for each
// platform, and otelcol-codex, whose launcher runs the one that npm has chosen.
// The argument is the folder with the licence and the notices.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

const [filesFolder] = process.argv.slice(2);
const { version } = readJSON("dist/metadata.json");
const binaries = readJSON("dist/artifacts.json").filter((artifact) => artifact.type === "Binary");

const npmNames = { windows: "win32", amd64: "x64" };
const description = "Shows what each of OpenAI Codex's subagents did, how it ended and what it cost";

function readJSON(file) {
  return JSON.parse(fs.readFileSync(file, "utf8"));
}

// pack writes one package with some files, and adds it to the checksums.
function pack(manifest, files) {
  const folder = path.join("dist", "npm", manifest.name);
  fs.mkdirSync(folder, { recursive: true });
  for (const file of [...files, path.join(filesFolder, "LICENSE")]) {
    fs.copyFileSync(file, path.join(folder, path.basename(file)));
  }
  const whole = { ...manifest, version, description, license: "Apache-2.0", repository: "github:spawnlink/otelcol-codex" };
  fs.writeFileSync(path.join(folder, "package.json"), JSON.stringify(whole, null, 2) + "\n");

  const packed = execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", path.resolve("dist")], { cwd: folder });
  const tarball = packed.toString().trim();
  const sum = createHash("sha256").update(fs.readFileSync(path.join("dist", tarball)));
  fs.appendFileSync("dist/checksums.txt", `${sum.digest("hex")}  ${tarball}\n`);
}

const optionalDependencies = {};
for (const binary of binaries) {
  const os = npmNames[binary.goos] ?? binary.goos;
  const cpu = npmNames[binary.goarch] ?? binary.goarch;
  const name = `otelcol-codex-${os}-${cpu}`;
  pack({ name, os: [os], cpu: [cpu], preferUnplugged: true }, [binary.path, path.join(filesFolder, "THIRD-PARTY-NOTICES.txt")]);
  optionalDependencies[name] = version;
}
pack({ name: "otelcol-codex", bin: { "otelcol-codex": "launcher.js" }, engines: { node: ">=16" }, optionalDependencies }, [
  "release/npm/launcher.js",
  path.join(filesFolder, "README.md"),
]);
fs.rmSync("dist/npm", { recursive: true });
