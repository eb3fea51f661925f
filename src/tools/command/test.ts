import { existsSync } from 'node:fs';
import { toJson } from '../../core/conversions/json.ts';
import { rowCount } from '../../core/conversions/show.ts';
import { escapeControls, paint } from '../../core/diagnostics/display.ts';
import { showName } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { counted } from '../../language/checker/context/wording.ts';
import type { Binding } from '../../language/checker/script.ts';
import { openWarehouse } from '../../warehouse/open.ts';
import type { TestResult } from '../../warehouse/runs/test-results.ts';
import { inlineScript, readScript } from '../../warehouse/script-files.ts';
import { warehouseOf } from '../../warehouse/script-folders.ts';
import type { TimeSource } from '../../warehouse/tables/clock.ts';
import { offenderLines } from '../../warehouse/tables/tests.ts';
import { FAILURE, note, SUCCESS } from '../output/report.ts';
import { StandardOutput } from '../output/standard-output.ts';
import { type Appearance, appearanceOf } from '../output/terminal.ts';

interface TestOptions {
  readonly eval?: string[];
  readonly format: 'text' | 'json';
  readonly set?: Binding[];
  readonly db?: string;
  readonly now?: TimeSource;
  readonly interpret?: boolean;
}

export async function test(paths: string[], options: TestOptions): Promise<number> {
  const { eval: texts = [], format, set: bindings, db = warehouseOf(...paths), now, interpret } = options;
  const files = [...paths.map((path) => readScript(path)), ...texts.map((text) => inlineScript('-e', text))];
  // A mistyped path must not pass for a warehouse in which no test fails.
  if (files.length === 0 && db && !existsSync(db))
    throw new Failure('missing-warehouse', `there is no warehouse ${db}`);
  let results: readonly TestResult[] = [];
  const warehouse = await openWarehouse(db, { interpret, now, isForOneRun: true });
  await warehouse
    .run(files.length > 0 ? files : [inlineScript('iql test', '')], {
      bindings,
      dryRun: true,
      print() {},
      report: note,
      takeTests(all) {
        results = all;
      },
    })
    .finally(() => warehouse.close());
  const stdout = new StandardOutput();
  const lines = format === 'json' ? [`[${results.map(asJson)}]`] : listing(results, appearanceOf(stdout.terminal));
  await stdout.write(lines.map((line) => `${line}\n`));
  return results.some(({ failures }) => failures > 0) ? FAILURE : SUCCESS;
}

function asJson({ test, failures, offenders }: TestResult): string {
  const rows = offenders?.first.map((row) => toJson(row, offenders.type)) ?? [];
  return `{"name":${JSON.stringify(test.name)},"blocking":${test.test === 'blocking'},"failures":${failures},"rows":[${rows}]}`;
}

function listing(results: readonly TestResult[], appearance: Appearance): string[] {
  const lines = results.flatMap(({ test, failures, offenders }) => {
    const title = escapeControls(showName(test.name)) + (test.test === 'blocking' ? ' (blocking)' : '');
    if (failures === 0) return `ok    ${title}`;
    const found = offenders ? rowCount(offenders.count) : 'not true';
    const rows = offenders ? offenderLines(offenders).map((line) => `        ${escapeControls(line)}`) : [];
    return [`${paint(appearance, 'error', 'FAIL')}  ${title}: ${found}`, ...rows];
  });
  const failing = results.filter(({ failures }) => failures > 0).length;
  return [...lines, `${counted(results.length, 'test')}, ${failing} failing`];
}
