import { expect, onTestFinished, test, vi } from 'vitest';
import { chooseSize } from '../../plan/adaptation/sizes.ts';
import { checkPrograms, timeFor } from '../check.ts';
import { compare } from '../compare.ts';
import { hasUsualSeeds } from '../seeds.ts';
import { interrupted } from '../stored-subject.ts';
import { FollowingSubject, MirroringSubject } from './following-subject.ts';
import { type Counts, MEETINGS, Meetings } from './meetings.ts';
import { mixedProgram } from './programs.ts';

const RUNS = 6;
const counts: Counts = new Map();

test('a stored warehouse equals the interpreter when all capabilities are mixed', timeFor(RUNS), () => {
  const notices = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => notices.mockRestore());
  return checkPrograms(RUNS, interrupted(mixedProgram, 0.35), (sample, seed) => {
    chooseSize(seed);
    return compare(sample, () => FollowingSubject.observedBy(new Meetings(counts)), {
      openReference: MirroringSubject.create,
    });
  });
});

test.runIf(hasUsualSeeds)('the capabilities met in those programs', () => {
  expect(Object.values(MEETINGS).filter((meeting) => !counts.has(meeting))).toEqual([]);
});
