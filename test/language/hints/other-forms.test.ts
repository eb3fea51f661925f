import { describe, expect, test } from 'vitest';
import { open } from '../../../src/index.ts';
import { compiled } from '../../targets/sql/mirror.ts';
import { fixed, mistakesIn, printedBy } from './follow.ts';

const LETS = `let s = 'a-b'; let xs = [3, 1, 2]; let none = head [x | x <- xs; x > 5]; let yes = true;
let d = date '2024-01-31'; let e = date '2024-03-01'; let t = [(a: 1, b: 2)];\n`;

describe('the quick fixes give the value that the text has in its own language', () => {
  test.each([
    // Calls
    ['substring(2, 1, s)', '-'],
    ['round(2, 1.005)', '1.01'],
    ["startsWith(s, 'a')", true],
    ["endsWith(s, 'a-b!')", false],
    ["like(s, 'a%')", true],
    ["like('a%', s)", true],
    ['between(size xs, 1, 5)', true],
    ['between(1, 5, size xs)', true],
    ["padLeft(s, 4, '0')", '0a-b'],
    ["join(['a', 'b'], '+')", 'a+b'],
    ['take(xs, 2)', [3, 1]],
    ['take(2, xs)', [3, 1]],
    ['limit(xs, 1)', [3]],
    ['map(xs, lambda x. x + 1)', [4, 2, 3]],
    ['filter(lambda x. x > 1, xs)', [3, 2]],
    ['member(1, xs)', true],
    ['except(xs, [1])', [3, 2]],
    ['max(1, 5, 3)', 5],
    ['min(2, -1)', -1],
    ['isnull(none, 7)', 7],
    ['datediff(e, d)', 30],
    ['DATEDIFF(day, d, e)', 30],
    ['daysBetween(d, e)', 30],
    ['dateadd(month, 1, d)', '2024-02-29'],
    ['addDays(d, -1)', '2024-01-30'],
    ["parseDate('2024', '%Y')", '2024-01-01'],
    ["let f x = replace(x, '-', '+'); f s", 'a+b'],
    ['let minus(a, b) = a - b; minus(5, 2)', 3],
    ['let f(a, {b, c}) = a - b * c; f(7, {2, 3})', 1],
    ['count distinct (xs ++ xs)', 3],
    ['addDays -1 d', '2024-01-30'],
    ['first (distinct xs)', 3],
    ['(drop 2 (top 3 xs))', [2]],
    // Operators
    ['none === head (skip 5 xs)', true],
    ['none === 1', false],
    ['none !== 1', true],
    ['yes && !yes || 1 == 1', true],
    ['let unknown = none ?? 0 |> lambda n. if n > 0 then true else null; !unknown == false', false],
    ['0 < 1 < 1', false],
    ['not 2 < 1 < 0', true],
    ['0 < 1 <= 1 < 2', true],
    ["'-' in 'a-b'", true],
    ['2 in xs', true],
    ['1 <-1', false],
    ['yes∧false', false],
    ['2×3 ≤ 12÷2', true],
    ['1＋2', 3],
    // Literals, brackets and comments
    ['"it\'s"', "it's"],
    ['1.', '1.0'],
    ['1.e2', 100],
    ['{a: 1, b: 2}', { a: 1, b: 2 }],
    ['(1, 2)', [1, 2]],
    ['[a + b | (a, b) <- [{1, 2}]]', [3]],
    ['[x | x <- xs if x > 1]', [3, 2]],
    ['[x + y | x <- [1] | y <- [2]]', [3]],
    ['[x | x <- xs;]', [3, 1, 2]],
    ['[a | r <- t]', [1]],
    ['(1 + 2] * 3', 9],
    ['1 + 1 -- the answer\n', 2],
    ['# the answer\n2', 2],
    ['[TRUE, NULL]', [true, null]],
    ['[r.to | r <- [(to: 1)]; let to = 2]', [1]],
    // Declarations
    ['table u (n: numeric(8, 2), v: varchar(3)); insert into u {1.25, s}; u', [{ n: '1.25', v: 'a-b' }]],
    ["table u (id: Int? key, 'a b': bigint); insert into u {1, 2}; u", [{ id: 1, 'a b': 2 }]],
  ])('%s', async (text, expected) => {
    expect(await printedBy(await fixed(LETS + text))).toEqual(expected);
  });
});

describe('where the meaning is in doubt, the hint explains and there is no quick fix', () => {
  test.each([
    ["replace('-', '_', s)", '`replace old new s`'],
    ["replace(s, '-')", '`replace old new s`'],
    ["contains('-', s)", '`contains part s`'],
    ['like(s, s)', '`like pattern s`'],
    ["indexOf(s, '-')", 'counting from 1'],
    ["instr s '-'", '`indexOf part s`'],
    ["position('-' in s)", 'null if it is absent'],
    ['range(0, 3)', 'with both ends'],
    ['substring(s, -2, 1)', 'counting from 1'],
    ['round(15, -1)', '`round n x`'],
    ['max(none, 1)', 'skipping nulls'],
    ["trim(s, 'a')", '`trim s`'],
    ['ltrim(s)', 'at either end'],
    ["ilike 'A%' s", 'case matters'],
    ["to_char(d, 'YYYY')", '%Y'],
    ["strftime(d, 'YYYY')", '%Y'],
    ["strptime('31', '%d')", '1970'],
    ["datediff('week', d, e)", '`daysBetween a b`'],
    ['log(100)', '`ln x / ln 10`'],
    ['reduce (-) 0 xs', '`fold f op e xs`'],
    ['count(*)', '`size o`'],
    ['yes = yes = yes', '`and`'],
    ['[x | x <- xs; x > 2 | x < 2]', '`or`'],
    ['"a\\nb"', 'no escape'],
    ['(1 + 2) ^ 2', '`pow x y`'],
    ['[a | r <- t; q <- t]', '`q.a` or `r.a`'],
    ['select a from main.t', 'a query is a comprehension'],
  ])('%s', async (text, words) => {
    const [{ hint, fix }] = await mistakesIn(LETS + text);
    expect(hint).toContain(words);
    expect(fix).toBeUndefined();
  });

  test('a raised digit is not taken for a plain one', async () => {
    for (const text of ['5²', '(2 + 3)²', '1.5 ⁄ 2']) expect((await mistakesIn(text))[0].fix).toBeUndefined();
  });
});

async function hintOf(run: Promise<unknown>): Promise<string> {
  const error = await run.then(
    () => new Error('nothing was refused'),
    (thrown) => thrown,
  );
  return error.diagnostics[0].hint;
}

/** The nth piece of code that a hint quotes. */
const quotedIn = (hint: string, n = 0) => hint.match(/(?<=^(?:[^`]*`[^`]*`)*[^`]*`)[^`]+(?=`)/g)[n];

describe('the general forms in hints give the value that was wanted', () => {
  test.each([
    ['nullif(1, 1)', 0, 'let a = 1; let b = 1; §', null],
    ['nvl', 0, 'let a = none; let b = 1; §', 1],
    ['concat', 0, "let a = 'x'; let b = toString none; §", 'x'],
    ['exists', 0, 'let p x = x > 2; §', true],
    ['exists', 1, '§', true],
    ['iif(true, 1, 2)', 0, 'let c = false; let a = 1; let b = 2; §', 2],
    ['log(100)', 1, 'let x = 100; §', 2],
    ['countd(xs)', 0, 'let xs = [1, 1, null]; §', 1],
    ['count_if(xs)', 0, 'let condition = true; §', 3],
    ['count(*)', 1, 'let o = [null, 1]; §', 2],
    ['1 not in xs', 0, '[§ | x <- [1, 7, null]]', [false, true, false]],
    ['1..3', 2, 'let a = 1; let b = 3; §', [1, 2, 3]],
    ['2 ^ 3', 0, 'let x = 2; let y = 3; §', 8],
    ['round (-1) 15', 0, '[§ | x <- [15, -25, 14.9]]', [20, -30, 10]],
    ['round (-3) 15', 0, 'let x = 1500; §', 2000],
    ['[1 | r <- t; group by r.a + 1]', 0, '[name | r <- t; group by §]', [2]],
    ['[(...r, r.a) | r <- t]', 0, '[(...r, §) | r <- t]', [{ a: 1, b: 2 }]],
    ['{1, 2}.1', 2, 'let t = {1, 2, 3}; §', 1],
    ['table u (n: Int); insert into u [2.5e0]', 0, 'table u (n: Int); let x = 2.5e0; insert into u [§]; u.n', [3]],
    ['table u (n: Decimal(1)); insert into u [1.25]', 0, 'let x = 1.25; §', '1.3'],
    ['table u (n: Decimal); insert into u [0.1e0]', 0, 'let x = 0.1e0; §', '0.1'],
    ['table u (n: Date); insert into u [timestamp d]', 0, 'let x = timestamp d; §', '2024-01-31'],
  ])('%s', async (text, n, use, expected) => {
    const hint = await hintOf((await open()).run(LETS + text));
    expect(await printedBy(LETS + use.replace('§', quotedIn(hint, n)))).toEqual(expected);
  });

  test.each([
    ['[7]', [{ id: 7 }]],
    ['[{7, 8}]', [{ id1: 7, id2: 8 }]],
  ])('the steps that name the key %s', async (keys, expected) => {
    const db = await open();
    let steps = `add <<u>> ${keys};`;
    for (const _ of Object.keys(expected[0])) steps += `${quotedIn(await hintOf(db.run(`evolve main { ${steps} }`)))};`;
    expect(await db.run(`evolve main { ${steps} } u`)).toEqual([expected]);
  });

  test('the division that SQL can take', async () => {
    const script = (quotient) => `table u (a: Float, b: Float); insert into u {0.003e0, 0.2e0};
      view v = [${quotient} | r <- u; let a = r.a; let b = r.b]; v`;
    const proposed = quotedIn(await hintOf(compiled(script('divide 2 a b'), 'duckdb')));
    await compiled(script(proposed), 'duckdb');
    expect(await printedBy(script(proposed))).toEqual(await printedBy(script('divide 2 a b')));
  });
});
