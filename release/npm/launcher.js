#!/usr/bin/env node
// Runs the binary that npm has installed for this platform, as if the user had run that.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");

const platformPackage = `otelcol-codex-${process.platform}-${process.arch}`;
const binaryName = process.platform === "win32" ? "otelcol-codex.exe" : "otelcol-codex";

function fail(message) {
  console.error(`Error: ${message}`);
  process.exit(1);
}

function findBinary() {
  try {
    return require.resolve(`${platformPackage}/${binaryName}`);
  } catch {
    fail(
      `the package ${platformPackage}, which has the binary, is not installed.\n` +
        "Install otelcol-codex again without --omit=optional. There are binaries for Linux, macOS and Windows, on x64 and arm64.",
    );
  }
}

// runAsChild stays between the user and the binary, and passes on signals and the way in which that ends.
function runAsChild(binary, args) {
  const child = spawn(binary, args, { stdio: "inherit" });
  child.on("error", (error) => fail(error.message));

  // A terminal sends its signals to the binary too, and a second one would cut short Codex's last export under `wrap`.
  const terminalSignals = ["SIGINT", "SIGQUIT", "SIGHUP"];
  const inTerminal = process.platform === "win32" || [0, 1, 2].some((stream) => isatty(stream));
  for (const signal of [...terminalSignals, "SIGTERM", "SIGUSR1", "SIGUSR2"]) {
    const binaryGetsItToo = inTerminal && terminalSignals.includes(signal);
    process.on(signal, () => {
      if (!binaryGetsItToo) {
        child.kill(signal);
      }
    });
  }

  child.on("exit", (code, signal) => {
    if (signal === null) {
      process.exit(code);
    }
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    // Node ignores some signals, such as SIGPIPE. A shell gives this code for a process that one has ended.
    process.exitCode = 128 + constants.signals[signal];
  });
}

const binary = findBinary();
const args = process.argv.slice(2);
// From version 22.15, Node can become the binary, except on Windows.
if (process.execve && process.platform !== "win32") {
  process.execve(binary, [binary, ...args], process.env);
} else {
  runAsChild(binary, args);
}
