import { once } from 'node:events';
import { homedir } from 'node:os';
// Unlike Node's own, it can start the `.cmd` file that npm installs on Windows.
import spawn from 'cross-spawn';
import { commands, window, workspace } from 'vscode';
import { LanguageClient } from 'vscode-languageclient/node';

let client;
let outputChannel;

export async function activate({ subscriptions }) {
  outputChannel = window.createOutputChannel('iql');
  subscriptions.push(
    outputChannel,
    commands.registerCommand('iql.restartServer', restart),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('iql.path') && restart()),
  );
  await restart();
}

export async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

let lastStart = Promise.resolve();

/** One at a time. The client itself shows why a start failed. */
function restart() {
  lastStart = lastStart
    .then(deactivate)
    .then(startClient)
    .catch(() => {});
  return lastStart;
}

/** A client that once failed to start never starts again, so each start has a new one. */
function startClient() {
  const documentSelector = ['file', 'untitled'].map((scheme) => ({ language: 'iql', scheme }));
  client = new LanguageClient('iql', 'iql', startServer, { documentSelector, outputChannel });
  return client.start();
}

async function startServer() {
  const command = workspace.getConfiguration('iql').get('path') || 'iql';
  // A relative path, and on Windows any command, is looked for in the working directory.
  const folder = workspace.isTrusted ? workspace.workspaceFolders?.[0]?.uri : undefined;
  const server = spawn(command, ['lsp'], { cwd: folder?.scheme === 'file' ? folder.fsPath : homedir() });
  await once(server, 'spawn').catch(({ code }) => {
    throw new Error(`Cannot start ${command} (${code}). Install iql, or give its place in the setting iql.path.`);
  });
  return server;
}
