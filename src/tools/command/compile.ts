import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { escapeControls } from '../../core/diagnostics/display.ts';
import { showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import type { Binding } from '../../language/checker/script.ts';
import { type Declared, declaredBy } from '../../targets/module/declarations.ts';
import { writeOutputs } from '../../targets/module/outputs.ts';
import type { Target } from '../../targets/sql/dialect.ts';
import { readScript } from '../../warehouse/script-files.ts';
import { reportError, SUCCESS, tell, USAGE_ERROR } from '../output/report.ts';

/** This path is relative to `dist/command/`, where the build puts this file. */
const RUNTIME = '../runtime.json';

const MODULE_ENDING = /\.(m?)js$/;

interface CompileOptions {
  readonly output: string;
  readonly target: 'js' | Target;
  readonly set?: Binding[];
}

export async function compile(file: string, { output, target, set }: CompileOptions): Promise<number> {
  if (target === 'js' && !MODULE_ENDING.test(output)) {
    reportError(new Failure('wrong-call', `${output} is no name for an ES module`, 'end it with .mjs or .js'));
    return USAGE_ERROR;
  }
  const declared = await declaredBy(readScript(file), set);
  writeOutputs(await (target === 'js' ? moduleFiles(declared, output) : sqlFiles(declared, target, output)));
  for (const note of declared.notes) tell(escapeControls(note));
  for (const { name, test } of target === 'js' ? [] : declared.declarations.views.values())
    if (test) tell(escapeControls(`note: the test ${showName(name)} becomes a view, and nothing reports its failures`));
  return SUCCESS;
}

async function moduleFiles(declared: Declared, output: string): Promise<Map<string, string>> {
  const { toJavaScript } = await import('../../targets/module/javascript.ts');
  const require = createRequire(import.meta.url);
  const { code, types } = await toJavaScript(declared, require(RUNTIME), dirname(require.resolve(RUNTIME)));
  return new Map([
    [output.replace(MODULE_ENDING, '.d.$1ts'), types],
    [output, code],
  ]);
}

async function sqlFiles(declared: Declared, target: Target, folder: string): Promise<Map<string, string>> {
  const { setup, refresh } = (await import('../../targets/module/sql.ts')).toSql(declared, target);
  return new Map([
    [join(folder, 'setup.sql'), setup],
    [join(folder, 'refresh.sql'), refresh],
  ]);
}
