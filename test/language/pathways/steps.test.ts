import { PEOPLE, testExamples } from './examples.ts';

const through = (steps) => `pathway P: S -> T { ${steps} }`;
const BACK = 'pathway Q: T -> Again { apply reverse P; }';
const KEYLESS = `schema K { table s (n: Int, m: Int?); } insert into K.s [{1, 2}, {1, 2}, {3, null}];`;

testExamples(PEOPLE, [
  ['what no step mentions passes through', `${through('')} T.p = S.p`, true],
  [
    'attributes follow a renamed table',
    `${through('rename <<p>> <<q>>; rename <<q,city>> <<q,town>>;')} <<T.q,town>>`,
    [[1, 'Oslo']],
  ],
  [
    'two columns swap names',
    `${through('rename <<p,name>> x; rename <<p,city>> name; rename <<p,x>> city;')} head T.p`,
    { id: 1, city: 'al', name: 'Oslo' },
  ],
  [
    'a query uses a let',
    `let loud s = upper s; ${through('add <<p,l>> lambda r. loud r.name;')} let loud s = s; T.p.l`,
    ['AL', 'BO'],
  ],
  [
    'an attribute joins on the key',
    `${through("add <<p,t>> [{1, null}, {2, 'x'}, {2, 'x'}, {9, 'z'}];")} [{r.id, r.t} | r <- T.p]`,
    [
      [1, null],
      [2, 'x'],
    ],
  ],
  [
    'a repeated key column takes the name',
    `${through('addRel <<q>> [{n, k} | {k, n} <- <<p,name>>]; addAtt <<q,n>> [{a,b,a} | {a,b} <- <<q>>]; addAtt <<q,k>> [{a,b,b} | {a,b} <- <<q>>];')} head T.q; head <<T.q>>`,
    { n: 'al', k: 1 },
    ['al', 1],
  ],
  [
    'extend is empty without a query',
    `${through('extend <<p,a>>; extend <<p,b>> : Int; extend <<q>> : Int; extend table u (id: Int key, s: String);')} T.p.a; <<T.p,b>>; <<T.q>>; T.u`,
    [null, null],
    [],
    [],
    [],
  ],
  [
    'extend takes a query, with or without =',
    `${through('extend <<p,a>> : Int = [{1, 5}]; extend <<p,b>> [{2, 6}];')} [{r.a, r.b} | r <- T.p]`,
    [
      [null, 6],
      [5, null],
    ],
  ],
  [
    'add table has exactly its rows, whatever ? is declared',
    `${through('add table q (k: Int, c: String) = [(k: 0, c: r.city) | r <- p];')} T.q`,
    [
      { k: 0, c: null },
      { k: 0, c: 'Oslo' },
    ],
  ],
  [
    'a reversed contract is empty, in its old place',
    `${through('contract <<p,name>>;')} ${BACK} head Again.p`,
    { id: 1, name: null, city: 'Oslo' },
  ],
  [
    'a reversed contract has the part that its query gives',
    `${through("contract <<p,name>> [{2, 'bo'}];")} ${BACK} Again.p.name`,
    [null, 'bo'],
  ],
  ['a reversed contract of a table has its columns', `${through('contract table p;')} ${BACK} Again.p.city`, []],
  [
    'the reverse of a reverse is the pathway',
    `${through('add <<p,l>> lambda r. upper r.name; delete <<p,name>> lambda r. lower r.l;')} ${BACK} pathway R: Again -> T2 { apply reverse Q; } T2.p = T.p`,
    true,
  ],
  ['apply takes a copy', `${through('rename <<p>> q;')} pathway C: S -> D { apply P; } ${through('')} D.q.id`, [1, 2]],
  [
    'template arguments are names, field names and literals',
    `template tag(T, from, into, mark) { add <<T,into>> lambda r. r.from ++ mark; } ${through("apply tag(p, name, `a b`, '''!');")} T.p.\`a b\``,
    ["al'!", "bo'!"],
  ],
  [
    'a negative argument is one operand',
    `template plus(n) { add <<p,x>> lambda r. abs n + r.id; } ${through('apply plus(-2);')} T.p.x`,
    [3, 4],
  ],
  [
    'a template applies another',
    `template a(T, N) { rename <<T>> N; } template b(N) { apply a(p, N); } ${through('apply b(z);')} T.z.id`,
    [1, 2],
  ],
  [
    '__proto__ is an ordinary name',
    `${through('rename <<p>> __proto__; rename <<__proto__,name>> constructor;')} T.__proto__.constructor`,
    ['al', 'bo'],
  ],
  [
    'a table without a key keeps equal rows',
    `${KEYLESS} pathway P: K -> T { add <<s,d>> lambda r. r.n * 2; contract <<s,m>>; extend <<s,e>> : Int; } T.s.d`,
    [2, 2, 6],
  ],
  [
    'a union matches columns by name',
    `schema R { table p (id: Int key, age: Int, name: String); table q (n: Int); } insert into R.p {1, 30, 'cy'}; insert into R.q 4; schema U = union S, R; head U.p; <<U.p>>; <<U.p,age>>; U.q.n`,
    { id: 1, name: 'al', city: 'Oslo', age: null },
    [1, 1, 2],
    [[1, 30]],
    [4],
  ],
  [
    'a union widens types',
    `schema R { table p (id: Decimal(1) key); } insert into R.p 0.5; schema U = union S, R; <<U.p>>`,
    ['0.5', '1.0', '2.0'],
  ],
  [
    'a pathway starts from main',
    `table t (id: Int key); insert into t 1; pathway P: main -> T { rename <<t>> u; } materialize T; insert into t 2; T.u.id`,
    [1, 2],
  ],
  [
    'a pathway declared again adapts what is downstream',
    `${through('add <<p,x>> lambda r. 1;')} pathway Q: T -> V {} materialize V; view v = sum V.p.x; ${through('add <<p,x>> lambda r. 5;')} v; V.p.x`,
    10,
    [5, 5],
  ],
  [
    'a schema declared again keeps its rows',
    `schema S { table p (id: Int key, name: String, city: String?); } S.p.id`,
    [1, 2],
  ],
  [
    'materialising keeps views',
    `${through('')} view v = T.p.id; materialize T; materialize T; delete from S.p r where r.id = 1; v`,
    [2],
  ],
  [
    'drop removes a pathway and then its source',
    `${through('')} materialize T; drop P; drop S; [c | c <- system.constructs; c.schema != 'main']; system.steps; system.views`,
    [],
    [],
    [],
  ],
  [
    'system.steps counts from 1',
    `${through('rename <<p>> q; addAtt <<q,x>> lambda r. 1;')} [{s.position, s.verb, s.construct} | s <- system.steps]`,
    [
      [1, 'rename', '<<p>>'],
      [2, 'add', '<<q,x>>'],
    ],
  ],
  [
    'a table step is one step for each construct',
    `${through('contract table p;')} [s.construct | s <- system.steps; order by s.position]`,
    ['<<p,city>>', '<<p,name>>', '<<p,id>>', '<<p>>'],
  ],
  ['system.tables qualifies names', 'system.tables.name', ['S.p']],
]);
