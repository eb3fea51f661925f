// A change through three sources, their union and a summary: node bench/pathways/union.mjs pathway|hand ROWS
import assert from 'node:assert';
import { open } from '../../dist/index.js';

const [way, rows] = [process.argv[2], Number(process.argv[3])];
const COURSES = 1000;

const SOURCES = `
  schema A { table optics (student: Int key, mark: Int); table waves (student: Int key, mark: Int); }
  schema B { table results (code: Int key, pupil: Int key, score: Int); }
  schema C { table sheet (student: Int key, harmony: Int, rhythm: Int); }`;

const SUMMARIES = {
  pathway: `
    template nameKey(T) {
      add <<T,course>> [{c,s,c} | {c,s} <- <<T>>];
      add <<T,student>> [{c,s,s} | {c,s} <- <<T>>];
    }
    pathway FromA: A -> A2 {
      add <<marks>> [{-1,s} | s <- <<optics>>] ++ [{-2,s} | s <- <<waves>>];
      apply nameKey(marks);
      add <<marks,mark>> [{-1,s,m} | {s,m} <- <<optics,mark>>] ++ [{-2,s,m} | {s,m} <- <<waves,mark>>];
      contract table optics; contract table waves;
    }
    pathway FromB: B -> B2 {
      rename <<results>> marks;
      rename <<marks,code>> course; rename <<marks,pupil>> student; rename <<marks,score>> mark;
    }
    pathway FromC: C -> C2 {
      add <<marks>> [{c,s} | c <- [-3,-4]; s <- <<sheet>>];
      apply nameKey(marks);
      add <<marks,mark>> [{-3,s,m} | {s,m} <- <<sheet,harmony>>] ++ [{-4,s,m} | {s,m} <- <<sheet,rhythm>>];
      contract table sheet;
    }
    schema U = union A2, B2, C2;
    pathway Summarise: U -> G {
      add <<courses>> distinct [c | {c,_} <- <<marks>>];
      add <<courses,course>> [{c,c} | c <- <<courses>>];
      add <<courses,total>> gc sum [{c,m} | {c,_,m} <- <<marks,mark>>];
      add <<courses,average>> gc avg [{c,m} | {c,_,m} <- <<marks,mark>>];
      contract table marks;
    }
    materialize G;
    let summary = G.courses;`,
  hand: `
    view summary = [(course, total: sum mark, average: avg mark)
      | {course, mark} <- [{-1, r.mark} | r <- A.optics] ++ [{-2, r.mark} | r <- A.waves]
          ++ [{r.code, r.score} | r <- B.results]
          ++ [{-3, r.harmony} | r <- C.sheet] ++ [{-4, r.rhythm} | r <- C.sheet]
      ; group by course];`,
};

const ROW_OF = {
  'A.optics': (student, mark) => ({ student, mark }),
  'A.waves': (student, mark) => ({ student, mark }),
  'B.results': (pupil, score) => ({ code: pupil % COURSES, pupil, score }),
  'C.sheet': (student, harmony) => ({ student, harmony, rhythm: 0 }),
};

const db = await open();
await db.run(SOURCES + SUMMARIES[way]);
const size = Math.floor(rows / Object.keys(ROW_OF).length);
const sources = Object.entries(ROW_OF).map(([name, rowOf]) => ({
  table: db.table(name),
  rowOf,
  marks: Array.from({ length: size }, (_, id) => id % 100),
}));
for (const { table, rowOf, marks } of sources) table.insert(marks.map((mark, id) => rowOf(id, mark)));

let made = 0;
/** In turn, each source has a row changed, removed, and put back. */
function change() {
  const { table, rowOf, marks } = sources[made % sources.length];
  const turn = Math.floor(made++ / sources.length);
  const id = (Math.floor(turn / 3) * 7919) % size;
  marks[id] = turn % 3 === 1 ? 0 : (marks[id] + turn) % 100;
  table[['upsert', 'delete', 'insert'][turn % 3]](rowOf(id, marks[id]));
}

function microseconds(batch, budgetMs) {
  const [first, from] = [made, performance.now()];
  while (performance.now() - from < budgetMs) {
    db.transaction(() => {
      for (let i = 0; i < batch; i++) change();
    });
  }
  return ((performance.now() - from) * 1000) / (made - first);
}

microseconds(1000, 300);
const figures = { batched: microseconds(1000, 700), single: microseconds(1, 700) };
const expected = sources.flatMap(({ marks }) => marks).reduce((sum, mark) => sum + mark);
assert.deepEqual(await db.run('sum summary.total; count summary'), [expected, COURSES + 4]);
console.log(JSON.stringify(figures));
