import { expect, test } from 'vitest';
import { inBothModes, refusal } from '../support/library.ts';

const TABLES = `table courses (name: String key, term: Int key);
table marks (term: Int?, course: String?, (course, term) references courses);
table staff (id: Int key, boss: Int? references staff);
insert into courses [{'a', 1}, {'b', 2}]; insert into marks {1, 'a'};
insert into staff [{1, null}, {2, 1}, {99999999999999999999, 2}, {4, 99999999999999999999}]`;

inBothModes((opened) => {
  test.each([
    "insert into marks [{null, 'z'}, {9, null}]",
    "insert into marks {3, 'c'}; insert into courses {'c', 3}",
    "insert into marks {3, 'c'}; delete from marks m where m.term = 3",
    "delete from courses; insert into courses {'a', 1}",
    'delete from courses; delete from marks',
    "delete from courses c where c.name = 'b'",
    'insert into staff [{7, 8}, {8, 7}, {9, 9}]',
    'update staff s set id = s.id + 1, boss = s.boss + 1',
    "begin; insert into marks {3, 'c'}; rollback",
    'drop marks; delete from courses',
  ])('references hold after %s', async (script) => {
    const db = await opened(TABLES);
    await expect(db.run(script)).resolves.toEqual([]);
  });

  test.each([
    "insert into marks {2, 'a'}; 1",
    'update marks m set term = 2',
    'delete from courses; 1',
    'update courses c set term = c.term + 1',
    'delete from staff s where s.id = 1',
    'delete from staff s where s.id > 100',
    'upsert into staff {2, 0}',
    'table late (id: Int references staff); insert into late 0',
  ])('a reference is broken by %s', async (script) => {
    const db = await opened(TABLES);
    const before = await db.run('courses; marks; staff');
    expect(await refusal(() => db.run(script))).toMatchSnapshot();
    expect(await db.run('courses; marks; staff')).toEqual(before);
  });

  test('the library checks references when its run ends', async () => {
    const db = await opened(TABLES);
    const staff = db.table('staff');
    expect(await refusal(() => staff.insert({ id: 7, boss: 8 }))).toMatchSnapshot();
    db.transaction(() => {
      staff.insert({ id: 7, boss: 8 });
      staff.insert({ id: 8 });
    });
    expect(await db.run('size staff')).toEqual([6]);
  });
});

inBothModes((opened) => {
  test.each([
    'upsert into pets {1, 9, 0}; upsert into pets {1, 9, 1}',
    'insert into pets {2, 9, 0}; upsert into pets {2, 9, 1}',
    'upsert into pets {1, 1, 1}; delete from owners',
  ])('an update of other columns does not hide the reference that is broken by %s', async (script) => {
    const db =
      await opened(`table owners (id: Int key); table pets (id: Int key, owner: Int references owners, age: Int);
      insert into owners 1; insert into pets {1, 1, 0}`);
    await expect(db.run(script)).rejects.toThrow(/no such key|still refers to it/);
  });
});
