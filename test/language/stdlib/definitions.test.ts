import { describe, expect, test } from 'vitest';
import { Checker } from '../../../src/language/checker/context/checker.ts';
import { libraryDefinitions, libraryEntries } from '../../../src/language/checker/context/library.ts';
import { UNKNOWN_VALUE } from '../../../src/language/checker/context/meaning.ts';
import { apply } from '../../../src/language/checker/expressions/apply.ts';
import { BUILTINS } from '../../../src/language/checker/expressions/builtins/index.ts';
import { readLibrary } from '../../../src/language/checker/expressions/names.ts';
import { EMPTY_CATALOG } from '../../../src/language/checker/script.ts';
import { parseScript } from '../../../src/language/syntax/parse.ts';
import { checkText, jsonOf, shop } from '../checker/harness.ts';

const definitions = [...libraryDefinitions().values()];

test.each(definitions)('$name parses, and checks with unknown parameters', (definition) => {
  expect(parseScript(definition).diagnostics).toEqual([]);
  const checker = new Checker(EMPTY_CATALOG);
  const span = { file: { name: 'call', text: '' }, start: 0, end: 0 };
  checker.allowInliningFor(span);
  const args = definition.parameters.map(() => ({ value: UNKNOWN_VALUE, span }));
  const result = apply(checker, { value: readLibrary(checker, definition), span }, args, span);
  expect(checker.reporter.diagnostics).toEqual([]);
  expect(result.kind).not.toBe('function');
});

test('the built-in functions are those that the library declares', () => {
  const declared = definitions.filter(({ isBuiltin }) => isBuiltin).map(({ name }) => name);
  expect(declared.sort()).toEqual([...BUILTINS.keys()].sort());
});

describe.each(libraryEntries())('$name', ({ name, parameters, doc }) => {
  test('gives the result that its example shows', async () => {
    const [, ...examples] = doc.split('\n');
    expect(examples).not.toEqual([]);
    for (const example of examples) {
      const [, call, result] = /^`(.+)` is `(.+)`\.$/.exec(example);
      expect(call).toContain(name);
      expect(await jsonOf(call)).toBe(await jsonOf(result));
    }
  });

  test.each(['null', 'head blank.nothing'])('takes %s for any data', async (nothing) => {
    const fixed = {
      f: 'id',
      p: 'id',
      step: '(lambda x. [x])',
      agg: 'size',
      op: '(??)',
      unit: "'day'",
      pattern: "'%Y'",
    };
    if (name === 'round' || name === 'divide') fixed.n = '1';
    if (name === 'quantile') fixed.p = '0.25';
    const call = [name, ...parameters.map((parameter) => fixed[parameter] ?? `(${nothing})`)].join(' ');
    expect(await jsonOf(call)).toMatch(/^(null|\[\]|\[null\]|0|true|false|-?1\.797\d+e\+308|"1970-.*")$/);
  });

  test('never reports a mistake inside the library', async () => {
    const values = ['1', "'a'", '[1]', "[{'a', 1}]", 'orders', 'id', '(+)'];
    const calls = parameters.reduce(
      (starts) => starts.flatMap((start) => values.map((value) => `${start} ${value}`)),
      [name],
    );
    const { diagnostics } = await checkText(calls.join(';\n'), { catalog: shop });
    const spans = diagnostics.flatMap(({ span, notes = [] }) => [span, ...notes.map((note) => note.span)]);
    expect(spans.filter(({ file }) => file.name !== 'a.iql')).toEqual([]);
    const helpers = definitions.filter((definition) => !definition.doc).map((helper) => helper.name);
    expect(
      diagnostics.filter(({ message, hint }) => helpers.some((helper) => `${message}${hint}`.includes(`\`${helper}`))),
    ).toEqual([]);
  });
});
