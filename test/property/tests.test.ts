import { afterEach, expect, test, vi } from 'vitest';
import { checkPrograms, timeFor } from './check.ts';
import { compare } from './compare.ts';
import { programWithTests } from './generator/tests.ts';
import { interrupted, StoredSubject } from './stored-subject.ts';
import { Subject } from './subject.ts';

afterEach(() => vi.restoreAllMocks());

/** Makes each step's notices, and the test that refused it, a part of what it printed. */
function withNotices(subject: Subject, check?): Subject {
  const perform = subject.perform.bind(subject);
  subject.perform = async (step) => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    warn.mockClear();
    const outcome = await perform(step);
    const notices = warn.mock.calls.map(([line]) => line as string);
    await check?.(notices);
    if ('printed' in outcome) return { printed: [outcome.printed, ...notices].join('\n') };
    expect(notices).toEqual([]);
    return outcome;
  };
  return subject;
}

/** Both sides decide by the same code, so the interpreter's notices are also held against the values of its tests. */
async function openReference(): Promise<Subject> {
  const subject = await Subject.open(true);
  let before = new Map<string, number>();
  return withNotices(subject, async (notices) => {
    const [tests] = await subject.db.run('system.tests;');
    for (const { name, blocking, failures } of tests) {
      const value = subject.db.view(name).value();
      const isBool = typeof value === 'boolean';
      if (value !== null) expect(failures).toBe(isBool ? Number(!value) : value.length);
      if (blocking) expect(failures).toBe(0);
    }
    const worse = tests.filter(({ name, failures }) => failures > (before.get(name) ?? 0));
    expect(notices.map((line) => line.split(' ')[2])).toEqual(worse.map(({ name }) => name));
    before = new Map(tests.map(({ name, failures }) => [name, failures]));
  });
}

test.each([
  ['in memory', 5, programWithTests, () => Subject.open(false)],
  ['stored', 2, interrupted(programWithTests), StoredSubject.create],
])('the engine reports and refuses as the interpreter does, %s', timeFor(8), (_, runs, generate, openEngine) =>
  checkPrograms(runs, generate, (sample) =>
    compare(sample, async () => withNotices(await openEngine()), { openReference }),
  ),
);
