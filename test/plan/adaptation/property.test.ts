import { afterAll, expect, test, vi } from 'vitest';
import { costs } from '../../../src/engine/adapt/cost.ts';
import { Engine } from '../../../src/engine/engine.ts';
import { open } from '../../../src/index.ts';
import { testAgainstInterpreter } from '../../property/check.ts';
import { hasUsualSeeds } from '../../property/seeds.ts';
import { interrupted, StoredSubject } from '../../property/stored-subject.ts';
import { Subject } from '../../property/subject.ts';
import { editingProgram } from './generator/programs.ts';
import { chooseSize } from './sizes.ts';

const methodsSeen = new Set<string>();

let reinstated = 0;
let displacedFeeds = 0;
const { displace, reinstate } = Engine.prototype;
vi.spyOn(Engine.prototype, 'displace').mockImplementation(function (this: Engine, holder) {
  if ('feed' in holder) displacedFeeds++;
  displace.call(this, holder);
});
vi.spyOn(Engine.prototype, 'reinstate').mockImplementation(function (this: Engine, isChosen) {
  reinstate.call(this, (view) => isChosen(view) && ++reinstated > 0);
});
afterAll(() => void vi.restoreAllMocks());

class NotingSubject extends Subject {
  static async create(): Promise<Subject> {
    return new NotingSubject(await open());
  }

  override async interrupt(): Promise<boolean> {
    const [methods] = await this.db.run('system.adaptations.method');
    for (const method of methods as string[]) methodsSeen.add(method);
    return false;
  }
}

const atEitherSize = (create: () => Promise<Subject>) => (seed: number) => {
  chooseSize(seed);
  return create();
};

// A view keeps the `let`s that it was declared with, so its text as a query may give something else.
const edits = { generate: editingProgram, asksDefinitions: false };

testAgainstInterpreter('edited views equal the interpreter', 20, atEitherSize(NotingSubject.create), edits);

test.runIf(hasUsualSeeds)('every rule fired in those programs, alone and with others', () => {
  const alone = ['unchanged', 'project', 'augment', 'narrow', 'widen', 'join', 'unjoin', 'recompute'];
  const together = ['narrow+widen', 'augment+join', 'project+unjoin'];
  expect([...alone, ...together].filter((method) => !methodsSeen.has(method))).toEqual([]);
});

function handingOver(seed: number): Promise<Subject> {
  chooseSize(seed);
  costs.handsOverFrom = 0;
  return Subject.open(false);
}

testAgainstInterpreter('edited views that hand their state over equal the interpreter', 8, handingOver, edits);

test.runIf(hasUsualSeeds)('views and feeds gave their state away in those programs, and were needed again', () => {
  expect(displacedFeeds).toBeGreaterThan(0);
  expect(reinstated).toBeGreaterThan(0);
});

testAgainstInterpreter(
  'edited views equal the interpreter in a stored warehouse, however often it is reopened',
  4,
  atEitherSize(StoredSubject.create),
  { ...edits, generate: (random) => interrupted(editingProgram, random.pick([0.1, 0.75]))(random) },
);

test('the cost of an edit is estimated also under a recursion', async () => {
  chooseSize(0);
  const db = await open();
  await db.run(`
    table t (id: Int key, next: Int); insert into t [{1, 2}, {2, 3}];
    view seeds = [(n: min [1, x]) | x <- t.id];
    view found = [y | x <- seeds; y <- expand (lambda n. [r.next | r <- t; r.id = n]) seeds.n];`);
  await db.run('view seeds = [(n: min [1, x]) | x <- t.id; x > 1];');
  expect(await db.run('found; verify;')).toEqual([[1, 2, 3]]);
});
