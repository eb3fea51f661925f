import { expect, test } from 'vitest';
import { renderDiagnostic } from '../../../src/core/diagnostics/render.ts';
import { runThrough } from '../../../src/targets/spark/run.ts';
import { inlineScript } from '../../../src/warehouse/script-files.ts';

const START = 'table t (id: Int key, n: Int);\ninsert into t [{1, 2}];\nt;\n';

test.each([
  "export t to 'out.csv';",
  'add <<t,m>> lambda r. r.n + 1;',
  'explain trace t;',
  'explain missing t (n: 1);',
  'system.adaptations;',
  '[s | s <- system.tables; r <- t; s.rows = r.n];',
  'view v = expand (lambda n. [max [r.id | r <- t; r.id < n]]) t.n;',
  'table nested (tags: [String]);',
  "table log (id: Int key) from 'log.jsonl' with (format: 'debezium');",
  "table book from 'book.xlsx';",
  "table late from 'late.csv' with (skip: 2);",
  ...[
    'footer: 1',
    'header: 2',
    "comment: '#'",
    "quote: ''",
    "escape: '\\'",
    "short: 'null'",
    'century: 1950',
    "file: 'origin'",
    'rejects: true',
  ].map((option) => `table u from 'u.csv' with (${option});`),
  "table u from 'u.json' with (rows: 'data');",
  "table u from 'u.json' with (nulls: (a: ['-']));",
  "table deep from 'logs/**/*.csv';",
  "table secret from env 'PLACE';",
  "schema folder from 'data';",
])('refused before anything runs: %s', async (statement) => {
  const seen = [];
  const connection = {
    run: async (sql) => void seen.push(sql),
    rows: async (sql) => {
      seen.push(sql);
      return [];
    },
    close: async () => {},
  };
  const print = () => void seen.push('printed');
  const error = await runThrough(connection, 'shop', [inlineScript('run.iql', START + statement)], { print }).catch(
    (it) => it,
  );
  expect(seen.filter((sql) => !/^(set|show) /.test(sql))).toEqual([]);
  expect(error.diagnostics.map(({ code }) => code).join()).toMatch(/^(unsupported|untranslatable)$/);
  expect(renderDiagnostic(error.diagnostics[0], { colour: false })).toMatchSnapshot();
});
