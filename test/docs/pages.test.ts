import { cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inlineScript } from '../../src/warehouse/script-files.ts';
import { Warehouse } from '../../src/warehouse/warehouse.ts';
import { execute, projectWith } from '../support/command.ts';
import { projectRoot, writeFiles } from '../support/folder.ts';
import { outcome } from '../support/run.ts';
import { type Block, withOutputs } from './blocks.ts';
import { inProject, pages } from './pages.ts';

/** Looks like a built checkout, and like a project that depends on one. */
function readersFolder(): string {
  const folder = projectWith();
  symlinkSync(inProject('dist'), path.join(folder, 'dist'));
  // Whoever has followed the README has a warehouse there.
  const filter = (source) => !path.basename(source).includes('.iqldb');
  cpSync(inProject('examples'), path.join(folder, 'examples'), { recursive: true, filter });
  return folder;
}

async function runScript(warehouse: Warehouse, name: string, code: string) {
  const { printed, errors } = await outcome(warehouse, inlineScript(name, code), 'table');
  return { failed: errors !== '', output: printed + errors };
}

function runProgram(folder: string, { language, code }: Block) {
  // The tests run in a checkout that is installed already.
  const command =
    language === 'js'
      ? ['node', '--input-type=module', '-e', code]
      : ['sh', '-ec', `exec 2>&1; ${code.replace(/^npm ci && /, '')}`];
  const { status, stdout, stderr } = execute(folder, command);
  return { failed: status !== 0, output: stdout + stderr };
}

test.each(pages)('the examples of %s print what it shows', async (page) => {
  const folder = readersFolder();
  process.chdir(folder);
  onTestFinished(() => process.chdir(projectRoot));
  const warehouse = new Warehouse();
  const text = readFileSync(inProject(page), 'utf8');
  const scriptName = text.match(/iql run (\S+\.iql)/)?.[1] ?? 'script.iql';

  const actual = await withOutputs(text, async (block) => {
    const { language, file, code } = block;
    if (file?.startsWith('examples/')) expect.soft(code).toBe(readFileSync(inProject(file), 'utf8'));
    if (file) writeFiles(folder, { [file]: code });
    if (file || !(language === 'iql' || language === 'js' || (language === 'sh' && block.hasOutput))) return null;
    const { failed, output } =
      language === 'iql' ? await runScript(warehouse, scriptName, code) : runProgram(folder, block);
    expect.soft(failed, `${code}\n${output}`).toBe(block.fails);
    return output;
  });
  await expect(actual).toMatchFileSnapshot(inProject(page));
});

/** It needs a database and a browser, so test/warehouse/library/dashboard.test.ts runs it. */
const LIVE_EXAMPLE = 'dashboard';

test.each(readdirSync(inProject('examples')).filter((name) => !name.endsWith('.csv') && name !== LIVE_EXAMPLE))(
  'examples/%s is run by a page',
  async (name) => {
    const commands = [];
    for (const page of pages) {
      await withOutputs(readFileSync(inProject(page), 'utf8'), async ({ language, code, hasOutput }) => {
        if (language === 'sh' && hasOutput) commands.push(code);
        return null;
      });
    }
    expect(commands.join('')).toContain(`examples/${name}`);
  },
);
