// An editor reuses the syntax and the checks of earlier versions of a script. That must never show.
import { expect, test } from 'vitest';
import { Observations } from '../../../src/language/checker/context/observations.ts';
import { checkRun, EMPTY_CATALOG } from '../../../src/language/checker/script.ts';
import { ViewMemory } from '../../../src/language/checker/view-memory.ts';
import { EarlierViews } from '../../../src/language/syntax/earlier-views.ts';
import { parseScript, parseVersion } from '../../../src/language/syntax/parse.ts';
import { fuzz } from '../../fuzz/fuzzing.ts';
import { rendered, scriptFile } from './harness.ts';

const SCRIPT = `table t (a: Int key, b: Int, s: String?);
table u (id: Int key, t: Int references t, price: Decimal(2));
let step = 1;
let next x = x + step;
/// Described.
view v = [(r.a, n: next r.b, ...(z: -1.5e0)) | r <- t; not (r.s = 'two
lines')];
traceable view g =
  [ (t, total: sum x.price) | x <- u; let f {p, _} = p; {1, y} <- <<t,b>>
  ; group by x.t, k = f {y, 2}; order by k desc ] |> take 5;
view w = sum (map (.n) v);
 view \`a b\` = let h = lambda q. if q then [1] else Void in
  h true;
blocking test none = [r | r <- v; r.n = null];
view late = fold id (+) 0 [x.total | x <- g];
`;

const PIECES = [
  ...`; ; ' \` " /* */ // -- # [ ] ( ) { } . , + 1 x t v ? step`.split(' '),
  ...['\n', '  ', "'a'", ' is null', 'select a from ', 'let is = 1;', 'let select = 1;', 'view v = [1];', 'drop w;'],
];
const REPLACEMENTS = [
  ['b: Int', 'b: String'],
  ['b: Int', 'b: Int, more: Date'],
  ['b: Int', 'b: Int key'],
  ['step = 1', 'step = 0.5'],
  ['(t, total', '(x.t, total'],
  [' view `a', '   view `a'],
  ['view w', 'let sum = 1; view w'],
];

function edited(random, text) {
  if (random.between(0, 3) === 0) return text.replace(...random.pick(REPLACEMENTS));
  const start = random.between(0, text.length);
  const piece = random.between(0, 3) === 0 ? '' : random.pick(PIECES);
  return text.slice(0, start) + piece + text.slice(start + random.pick([0, 0, 1, 6]));
}

/** Most edits are undone soon, so that sound views keep coming back. */
function versions(random) {
  const texts = [SCRIPT];
  while (texts.length < 12) texts.push(edited(random, random.pick([SCRIPT, texts.at(-1), random.pick(texts)])));
  return texts;
}

/** Says for each span whether it is in the file. */
function spelledOut(parsed, file) {
  const shown = (key, value) => (key === 'file' ? value === file : key === 'original' ? undefined : value);
  return JSON.parse(JSON.stringify(parsed, shown));
}

/** Gives how many views of the last version were not parsed, and how many were not checked. */
async function expectAsAfresh(texts) {
  const [earlier, memory] = [new EarlierViews(), new ViewMemory()];
  let reused = 0;
  for (const text of texts) {
    const file = scriptFile(text);
    const parsed = parseVersion(file, earlier);
    const quick = await checkRun([file], EMPTY_CATALOG, {
      memory,
      observations: new Observations(),
      parse: () => parsed,
    });
    expect(rendered(quick)).toBe(rendered(await checkRun([file], EMPTY_CATALOG, { observations: new Observations() })));
    expect(spelledOut(parsed, file)).toEqual(spelledOut(parseScript(file), file));
    reused = parsed.script.statements.filter(({ original }) => original).length;
  }
  return { reused, skipped: memory.skipped };
}

test('only the edited view is parsed again, even while it has a mistake', async () => {
  expect(rendered(await checkRun([scriptFile(SCRIPT)], EMPTY_CATALOG, {}))).toBe('');
  expect(await expectAsAfresh([SCRIPT, SCRIPT.replace('sum (map', 'sum  (map')])).toEqual({ reused: 5, skipped: 5 });
  expect(await expectAsAfresh([SCRIPT, SCRIPT.replace('sum (map', 'sum ((map')])).toEqual({ reused: 5, skipped: 5 });
});

test.each([
  ['a binding that goes', 'let is x = x; view v = same is null;', 'view v = same is null;'],
  ['a binding of `select`', 'let select = 1; view v = select a from t;', 'view v = select a from t;'],
  ['an indent', 'view v = [1]\n  2;', '  view v = [1]\n  2;'],
  ['more words', 'view v = 1;', 'view v = 12;'],
  ['a quote that is closed later', "view v = [x | x <- 'a\n];", "view v = [x | x <- 'a\n]; 'b"],
  ['a quote that is lost later', "view v = 'a\nb'; 1;", "view v = 'a\nb'; '1;"],
  ['the values of a group', 'view v = [o | o <- [1]; group by k = 1; o = null];', '\n$&'],
])('the same words are read rightly after %s', async (_, before, after) => {
  await expectAsAfresh([before, before.replace(/.*/s, after)]);
});

test('a chain that is too deep to copy is parsed again', () => {
  const [earlier, text] = [new EarlierViews(), `view v = 1${' + 1'.repeat(20_000)};`];
  parseVersion(scriptFile(text), earlier);
  const [view] = parseVersion(scriptFile(`\n${text}`), earlier).script.statements;
  expect(view.value.span.start).toBe('\nview v = '.length);
});

let reusedInAll = 0;

fuzz(
  'random edits give the trees and diagnostics of a fresh check',
  15,
  versions,
  async (texts) => {
    reusedInAll += (await expectAsAfresh(texts)).reused;
  },
  () => expect(reusedInAll).toBeGreaterThan(30),
);
