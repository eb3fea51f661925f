import { afterAll, expect, test } from 'vitest';
import { open } from '../../src/index.ts';
import { costs } from '../../src/plan/adapt/cost.ts';
import { testAgainstInterpreter } from '../property/check.ts';
import { StoredSubject } from '../property/stored-subject.ts';
import { Subject } from '../property/subject.ts';
import { editingProgram } from './generator/programs.ts';

const methodsSeen = new Set<string>();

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

const usualCosts = { ...costs };
afterAll(() => Object.assign(costs, usualCosts));

/** For a third of the programs every table counts as large, so that the cost check has a say. */
const atEitherSize = (create: (seed: number) => Promise<Subject>) => (seed: number) => {
  costs.largeFrom = seed % 3 === 0 ? 0 : usualCosts.largeFrom;
  return create(seed);
};

// A view keeps the `let`s that it was declared with, so its text as a query may give something else.
const edits = { generate: editingProgram, asksDefinitions: false };

testAgainstInterpreter('edited views equal the interpreter', 45, atEitherSize(NotingSubject.create), edits);

test('every rule fired in those programs, alone and with others', () => {
  const alone = ['unchanged', 'project', 'augment', 'narrow', 'widen', 'join', 'unjoin', 'recompute'];
  const together = ['narrow+widen', 'augment+join', 'project+unjoin'];
  expect([...alone, ...together].filter((method) => !methodsSeen.has(method))).toEqual([]);
});

testAgainstInterpreter(
  'edited views equal the interpreter in a stored warehouse, however often it is reopened',
  10,
  atEitherSize(StoredSubject.create),
  edits,
);
