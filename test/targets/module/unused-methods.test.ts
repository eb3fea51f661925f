import { expect, test } from 'vitest';
import { outlined } from '../../../scripts/runtime.mjs';
import { withoutUnusedMethods } from '../../../src/targets/module/unused-methods.ts';

const CLASSES = `
  const é = '😀';
  class Base { inherited() { return 1; } }
  var Thing = class extends Base { first() { this.second(); } second() { this.first(); } get third() { return 3; } };
  class Other { alone() { helper(); } }
  function helper(it) { it.third; }`;

/** The methods that are left, once `main` is added to the runtime and `user` has its say. */
function kept(main, user = 'start()') {
  const code = withoutUnusedMethods(outlined(`${CLASSES}\n${main}\nexport { main as start };`), user);
  return outlined(code).parts.flatMap(({ needs, span }) => (span ? needs[1].slice(1) : []));
}

test.each([
  ['methods that only call each other go', 'const main = () => new Thing();', []],
  ['a call keeps all that it leads to', 'const main = () => new Thing().second();', ['first', 'second']],
  ['a subclass keeps its base', 'const main = () => new Thing()?.inherited();', ['inherited']],
  ['a variable is no property', 'const main = (third) => new Thing({ first: third });', []],
  ['a pattern reads properties', 'function main() { const { third: it } = new Thing(); }', ['third']],
  ['a text may name one', "const main = () => new Thing()['third'];", ['third']],
  ['so may a template', 'const main = () => new Thing()[`third`];', ['third']],
  ['a class that is not used calls nothing', 'const main = () => new Thing().alone();', []],
  ['one that is used does', 'const main = () => new Other().alone(new Thing());', ['third', 'alone']],
  ['a statement runs unasked', 'const unread = new Thing().third, main = () => {};', ['third']],
  ['so does a static field', 'class Main { static it = new Thing().third; } const main = () => {};', ['third']],
  ['JavaScript calls some itself', 'class A { toJSON() {} to() {} } const main = () => new A();', ['toJSON']],
])('%s', (_, main, methods) => {
  expect(kept(main)).toEqual(methods);
});

test('what the module itself names is kept', () => {
  expect(kept('const main = () => new Thing();', 'start().third')).toEqual(['third']);
  expect(kept('const main = () => new Thing().third;', '')).toEqual([]);
});
