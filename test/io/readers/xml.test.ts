import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { describeSchema } from '../../../src/io/readers/index.ts';
import { failureOf, load, refusal, rowsOf, schemaOf, sourceOf } from './folder.ts';

const tables = (content, options = {}) => schemaOf(sourceOf(content, { from: 't.xml', ...options }));
const refused = (content) => failureOf(tables(content));
const textOf = async (content, options = {}) => (await tables(content, options))[0].rows[0].at(-1);

test('each tag is a table of numbered elements, with inferred types', async () => {
  const text = `<shop>
    <order id="1" day="2024-01-31" zip="02134"><item> 1.250 </item><item/></order>
    <order paid="true" id="2" day="" zip=""><item>2</item></order>
  </shop>`;
  expect(await tables(text)).toEqual([
    { head: 'shop (node: Int key, parent: Int?)', children: ['order'], rows: [[1, null]] },
    {
      head: 'order (node: Int key, parent: Int?, id: Int, day: Date?, zip: String, paid: Bool?)',
      children: ['item'],
      rows: [
        [2, 1, 1, '2024-01-31', '02134', null],
        [5, 1, 2, null, '', true],
      ],
    },
    {
      head: 'item (node: Int key, parent: Int?, PCData: Decimal(3)?)',
      children: [],
      rows: [
        [3, 2, '1.250'],
        [4, 2, null],
        [6, 5, '2.000'],
      ],
    },
  ]);
});

test('an attribute whose name is taken is marked, and other names stay as written', async () => {
  const text =
    '<a xmlns="u" xmlns:x="v" node="7" parent="8" PCData="9" b="1" x:c="2" __proto__="3" Node="4"><b/><x:b/>t</a>';
  const [a] = await tables(text);
  expect(a).toEqual({
    head: 'a (node: Int key, parent: Int?, @node: Int, @parent: Int, @PCData: Int, @b: Int, x:c: Int, __proto__: Int, Node: Int, PCData: String)',
    children: ['b', 'x:b'],
    rows: [[1, null, 7, 8, 9, 1, 2, 3, 4, 't']],
  });
});

test('own text joins CDATA, references and the pieces around children and comments', async () => {
  expect(await textOf('<?p x?><a> x <b>no</b><![CDATA[<y>]]><!-- no --> &amp;&#x41; </a>')).toBe('x <y> &A');
});

test.each([
  ['1<br/>2', '1\n2'],
  ['1 <b>x</b>234', '1 \n234'],
  ['H<sub>2</sub><i/>O', 'H\nO'],
  ['a <b>bold</b> word', 'a  word'],
  ['<br/>1<!-- no -->2<br/>', 12],
])('the pieces of %s do not run together', async (content, expected) => {
  expect(await textOf(`<p>${content}</p>`)).toBe(expected);
});

test('marks for nothing, infinities and fine times are read as in CSV', async () => {
  const text =
    '<r><e n="1" f="1e3" at="2024-01-31T09:30:00.1234567" code="NA"/><e n="NA" f="-INF" at="-" code="NO"/></r>';
  expect((await tables(text))[1].rows.map((row) => row.slice(2))).toEqual([
    [1, 1000, '2024-01-31T09:30:00.123456', 'NA'],
    [null, null, null, 'NO'],
  ]);
});

test('attribute values are normalised as section 3.3.3 of XML 1.0 says', async () => {
  const text = `<!DOCTYPE r [
    <!ENTITY lf "&#xA;"> <!ENTITY two "a\r\n&lf;b"> <!ENTITY kept "&#38;#xA;">
    <!ATTLIST r words NMTOKENS #IMPLIED given CDATA "&two;">
  ]><r plain=" a\r\n\tb " referred="a&#xA;&kept;b" entity="&two;" words="  a &two;\n c&#x20;">&two;</r>`;
  const [row] = (await tables(text))[0].rows;
  expect(row.slice(2)).toEqual([' a  b ', 'a\n\nb', 'a  b', 'a a b c', 'a  b', 'a\n\nb']);
});

test('the encoding comes from a byte order mark, the option or the declaration', async () => {
  const declaring = (name) => `<?xml version="1.0" encoding="${name}"?><a>é</a>`;
  expect(await textOf(Buffer.from(declaring('ISO-8859-1'), 'latin1'))).toBe('é');
  expect(await textOf(Buffer.from(`\ufeff${declaring('UTF-16')}`, 'utf16le'))).toBe('é');
  expect(await textOf(declaring('utf-16'))).toBe('é');
  expect(await textOf(Buffer.from(declaring('UTF-8'), 'latin1'), { encoding: 'latin1' })).toBe('é');
  expect(await textOf(gzipSync(Buffer.from(declaring('latin1'), 'latin1')), { from: 't.xml.gz' })).toBe('é');
  expect(await textOf(`<a>${'€'.repeat(200_000)}</a>`)).toBe('€'.repeat(200_000));
});

test('entities that the file declares are expanded', async () => {
  const doctype = `<!DOCTYPE a SYSTEM "a.dtd" [<!-- <!ENTITY x "no"> --><!ENTITY x '&#233;&y;'><!ENTITY y "&lt;&#38;#62;">]>`;
  expect(await textOf(`${doctype}<a>&x;</a>`)).toBe('é<>');
});

test('a table reads one tag', async () => {
  const text = '<a><b n="1"/><b n="2"/></a>';
  expect(await load(text, { from: 't.xml', table: 'b' })).toEqual({
    columns: 'node: Int, parent: Int?, n: Int',
    rows: [
      [2, 1, 1],
      [3, 1, 2],
    ],
  });
  expect(await refusal(text, { from: 't.xml', table: 'c' })).toContain("has no table 'c'; it has 'a', 'b'");
});

test('a later document may lack tags, attributes and children that the first one had', async () => {
  const source = sourceOf('<a><b c="1" d="2" e="3"><c/>t</b><b c="4" e="5"/></a>', { from: 't.xml' });
  const [, b, c] = await describeSchema(source);
  const rewrite = (text) => writeFileSync(path.join(source.folder, 't.xml'), text);
  rewrite('<a><b new="x" e="6" c="7"><e/></b></a>');
  expect(await rowsOf(b.source, b.columns)).toEqual([[2, 1, 7, null, 6, null]]);
  expect(await rowsOf(c.source, c.columns)).toEqual([]);
  rewrite('<a>\n<b c="7"/></a>');
  expect(await failureOf(rowsOf(b.source, b.columns))).toMatch(/^t.xml:2: .*'e'/);
});

test('thousands of elements keep their numbers', async () => {
  const [, b] = await tables(`<a>${Array.from({ length: 2500 }, (_, i) => `<b n="${i}"/>`).join('')}</a>`);
  expect(b.rows).toEqual(Array.from({ length: 2500 }, (_, i) => [i + 2, 1, i]));
});

test('what is malformed, external or past a limit is refused with its line', async () => {
  const many = (count, make) => Array.from({ length: count }, (_, i) => make(i)).join('');
  const doubling = many(30, (i) => `<!ENTITY e${i + 1} "&e${i};&e${i};">`);
  const texts = [
    '',
    '<a>\n<b>\n</a>',
    '<a>\n<b>\n',
    '<a/>\n<a/>',
    '<a>\n<b c="1" c="2"/></a>',
    '<a>\n&nbsp;</a>',
    '<a>\nAT&T\n<b/>\n</a>',
    '<a>\r\n<b c="AT&T"/>\r\n&lt;\r\n</a>',
    Buffer.from('<a>\n\xe9</a>', 'latin1'),
    '<!DOCTYPE a [<!ENTITY x SYSTEM "t.xml">]>\n<a>&x;</a>',
    '<!DOCTYPE a [<!ENTITY x "<b/>">]>\n<a>&x;</a>',
    '<!DOCTYPE a [<!ENTITY x "&x;">]>\n<a>&x;</a>',
    `<!DOCTYPE a [<!ENTITY e0 "text">${doubling}]>\n<a>&e30;</a>`,
    '<a>'.repeat(10_001),
    `<a>${many(2000, (i) => `<t${i}/>`)}</a>`,
    `<a>${many(1001, (i) => `<b a${i}=""/>`)}</a>`,
  ];
  expect(await Promise.all(texts.map(refused))).toMatchSnapshot();
});

test('attributes take the defaults that the file declares', async () => {
  const text = `<!DOCTYPE r [
    <!ENTITY co "A &amp; B"> <!-- <!ATTLIST e hidden CDATA "1"> -->
    <!ATTLIST e n CDATA "5" id ID #IMPLIED kind ( a | b ) ' b ' by CDATA #FIXED "&co;&#33;\n>">
    <!ATTLIST e n CDATA "6" id CDATA "x" as NOTATION (p|q) "q" __proto__ CDATA "7">
    <!ATTLIST unused n CDATA "&unknown;">
  ]><r><e n="1" kind="a"/><e/></r>`;
  expect((await tables(text))[1]).toMatchObject({
    head: 'e (node: Int key, parent: Int?, n: Int, kind: String, by: String, as: String, __proto__: Int)',
    rows: [
      [2, 1, 1, 'a', 'A & B! >', 'q', 7],
      [3, 1, 5, 'b', 'A & B! >', 'q', 7],
    ],
  });
});

test.each([
  ['too large', `<!ATTLIST e n CDATA "${'x'.repeat(100_000)}">`],
  ['in a parameter entity', `<!ENTITY % list "<!ATTLIST e n CDATA '5'>"> %list;`],
  ['without a type', '<!ATTLIST e n "5">'],
])('refuses defaults that are %s', async (_, subset) => {
  expect(await refused(`<!DOCTYPE r [${subset}]><r>${'<e/>'.repeat(100)}</r>`)).toMatchSnapshot();
});

test('an element costs nothing for the declared attributes that it lacks', async () => {
  const declared = Array.from({ length: 100_000 }, (_, i) => `n${i} ID #IMPLIED`).join(' ');
  const text = `<!DOCTYPE r [<!ATTLIST a ${declared}>]><r>${'<a/>'.repeat(50_000)}<a n7=" x  y "/></r>`;
  expect((await tables(text))[1].rows.at(-1).at(-1)).toBe('x y');
});
