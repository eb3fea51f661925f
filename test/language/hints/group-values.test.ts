import { expect, test } from 'vitest';
import { accepted, checkText, rendered } from '../checker/harness.ts';
import { fixed, mistakesIn, printedBy } from './follow.ts';

const T =
  "let t = [(c: 1, x: 2, at: (town: 'A')), (c: 1, x: null, at: (town: 'A')), (c: null, x: 5, at: (town: 'B'))];\n";

test.each([
  ['[(o.c, n: size o) | o <- t; group by o.c]', '[{"c":1,"n":2},{"c":null,"n":1}]'],
  ['[o.c | o <- t; group by o.c]', '[1,null]'],
  ['[(key: o.c) | o <- t; group by o.c]', '[{"key":1},{"key":null}]'],
  ['[{[o.c], sum o.x} | o <- t; group by o.c]', '[[[1],2],[[null],5]]'],
  ['[if size o > 1 then o.c else null | o <- t; group by o.c]', '[1,null]'],
  ['[[{o.c, x} | x <- o.x] | o <- t; group by o.c]', '[[[1,2],[1,null]],[[null,5]]]'],
  ['[(k,) | o <- t; group by o.c; let k = o.c]', '[{"k":1},{"k":null}]'],
  ['[r | o <- t; group by o.c; let r = (o.c,)]', '[{"c":1},{"c":null}]'],
  ['[o.at.town | o <- t; group by o.at.town]', '["A","B"]'],
  ['[(o.at.town,) | o <- t; group by o.at]', '[{"town":"A"},{"town":"B"}]'],
  ['[o.to | o <- [(to: 7)]; group by o.to]', '[7]'],
  ['[sum o.x | o <- t; group by o.c; o.c != null]', '[2]'],
  ['[sum o.x | o <- t; group by k = o.c; null = o.c]', '[5]'],
  ['[sum o.x | o <- t; group by o.c; not (same o.c null)]', '[2]'],
  ['[c | o <- t; group by o.c; o.x = null]', '[1]'],
  ['[c | o <- t; let v = o.x; group by o.c; v <> null]', '[null]'],
  ["[if o.c = null then 'none' else 'some' | o <- t; group by o.c]", '["some","none"]'],
  ['table u (n: Int); once { insert into u [size [o.c | o <- t; group by o.c]]; } u.n', '[2]'],
  ['let f xs = [o.c | o <- xs; group by o.c]; view v = f t; v', '[1,null]'],
  ['pathway P: main -> D { add <<cs>> [o.c | o <- t; group by o.c]; } <<D.cs>>', '[null,1]'],
])('%s is refused, and its fix gives %s', async (query, expected) => {
  expect((await mistakesIn(T + query)).map(({ code }) => code)).toEqual(['group-values']);
  expect(JSON.stringify(await printedBy(await fixed(T + query)))).toBe(expected);
});

test.each([
  '[(c, s: sum o.c, n: size o.c, m: max o.c) | o <- t; group by o.c]',
  '[(c, o.x, o) | o <- t; group by o.c]',
  '[(k, o.c) | o <- t; group by k = o.c]',
  '[[v | v <- o.c] | o <- t; group by o.c]',
  '[c | o <- t; o.c != null; group by o.c; c != null; max o.x != null; order by o.c]',
  '[o.c | o <- t; group by o.c; o <- o; o.c != null]',
  '[map (lambda o. (o.c, none: o.x = null)) o | o <- t; group by o.c]',
  '[p.c | p <- t; n <- [size o | o <- t; group by p.c]; p.x != null]',
  '[c.town | c <- t.at; group by c]',
])('%s is allowed', (query) => accepted(T + query));

test('the messages', async () => {
  const script = `[(o.c, n: size o) | o <- t; group by o.c; o.c != null; o.x = null];
[o.c | o <- t; group by o.c; let c = 0];`;
  expect(rendered(await checkText(T + script))).toMatchSnapshot();
});

test('a group that is summed already gets no advice to sum it', async () => {
  const [{ message, hint = '' }] = await mistakesIn(`${T}[sum o.at.town | o <- t; group by o.c]`);
  expect(message).toContain('needs a collection of numbers');
  expect(hint).not.toContain('group by');
});
