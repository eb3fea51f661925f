import { escapeControls } from '../../core/diagnostics/display.ts';
import { rowType, type TableSchema, type ViewSchema } from '../../core/typed/schema.ts';
import type { Declarations } from '../../core/typed/statement.ts';
import { resultRowType, type StructType, type Type } from '../../core/typed/type.ts';
import type { Catalog } from '../../language/checker/catalog/catalog.ts';
import { type Description, descriptionOf } from '../../language/checker/catalog/descriptions.ts';
import commonTypes from './typings.txt?raw';

/** A value is `given` by reads and `taken` by writes, which accept more forms of it. */
type Direction = 'given' | 'taken';

const SCALARS = {
  int: { given: 'number | bigint', taken: 'number | bigint' },
  float: { given: 'number', taken: 'number | bigint' },
  decimal: { given: 'string', taken: 'string | number | bigint' },
  string: { given: 'string', taken: 'string' },
  bool: { given: 'boolean', taken: 'boolean' },
  date: { given: 'string', taken: 'string | Date' },
  timestamp: { given: 'string', taken: 'string | Date' },
  never: { given: 'never', taken: 'never' },
  unknown: { given: 'never', taken: 'never' },
};

const UNDESCRIBED: Description = { text: undefined, columns: new Map() };

/** The types of a compiled module. */
export function typings(declarations: Declarations): string {
  return `// Made by \`iql compile\`. To change it, change the script and compile it again.

${tablesAndViews(declarations, () => UNDESCRIBED)}
${commonTypes}`;
}

/** Types for a program that uses the library. They import nothing, so a page can share them. */
export function libraryTypings(catalog: Catalog): string {
  return `// Made by \`iql types\`. To change it, change the script and run that again.

${tablesAndViews(catalog.declarations, (name) => descriptionOf(catalog, name))}
/** With \`open<Schema>()\`, \`table\` and \`view\` know each name and its rows. */
export interface Schema {
  tables: Tables;
  views: Views;
}
`;
}

function tablesAndViews({ tables, views }: Declarations, describe: (name: string) => Description): string {
  return `/** For each table, the rows that \`insert\` and \`upsert\` take, and the keys that \`delete\` takes. */
export interface Tables {
${Array.from(tables.values(), (table) => tableEntry(table, describe(table.name))).join('')}}

/** For each view, the rows that its subscribers are given, and its whole value. */
export interface Views {
${Array.from(views.values(), (view) => viewEntry(view, describe(view.name))).join('')}}
`;
}

function tableEntry(schema: TableSchema, { text, columns }: Description): string {
  const type = rowType(schema);
  const row = typeText(type, 'taken', columns);
  const key = schema.key.length === 0 ? row : recordText(type, 'taken', (i) => !schema.key.includes(i));
  return entry(schema.name, text, [`row: ${row}`, `key: ${key}`]);
}

function viewEntry({ name, definition: { type } }: ViewSchema, { text, columns }: Description): string {
  const row = typeText(resultRowType(type), 'given', columns);
  return entry(name, text, [`row: ${row}`, `value: ${typeText(type, 'given', columns)}`]);
}

function entry(name: string, text: string | undefined, members: readonly string[]): string {
  return `${indented(`${docComment(text)}${propertyName(name)}: ${block(members)};`)}\n`;
}

function block(members: readonly string[]): string {
  return `{\n${members.map((member) => `${indented(member)};\n`).join('')}}`;
}

function indented(text: string): string {
  return `  ${text.replaceAll('\n', '\n  ')}`;
}

/** Nothing in the text can end the comment, or be a tag or a directive to the compiler. */
function docComment(text: string | undefined): string {
  if (!text) return '';
  const lines = text.split('\n').map((line) =>
    escapeControls(line)
      .replaceAll('*/', '*\\/')
      .replace(/(?<!\w)@/g, '\\@'),
  );
  return lines.length === 1 ? `/** ${lines[0]} */\n` : `/**\n${lines.map((line) => ` * ${line}\n`).join('')} */\n`;
}

/** `about` describes the fields of the outermost record. */
function typeText(type: Type, direction: Direction, about = UNDESCRIBED.columns): string {
  if (!type.nullable) return presentText(type, direction, about);
  return type.kind === 'never' ? 'null' : `${presentText(type, direction, about)} | null`;
}

function presentText(type: Type, direction: Direction, about: Description['columns']): string {
  switch (type.kind) {
    case 'list':
    case 'bag':
      return `${direction === 'taken' ? 'ReadonlyArray' : 'Array'}<${typeText(type.element, direction, about)}>`;
    case 'struct': {
      if (type.names)
        return recordText(type, direction, (i) => direction === 'taken' && type.fields[i].nullable, about);
      const items = type.fields.map((field) => typeText(field, direction));
      return `${direction === 'taken' ? 'readonly ' : ''}[${items.join(', ')}]`;
    }
    default:
      return SCALARS[type.kind][direction];
  }
}

function recordText(
  { names, fields }: StructType,
  direction: Direction,
  isOptional: (i: number) => boolean,
  about = UNDESCRIBED.columns,
): string {
  const members = (names ?? []).map((name, i) => {
    const text = typeText(fields[i], direction);
    const label = docComment(about.get(name)) + propertyName(name);
    if (!isOptional(i)) return `${label}: ${text}`;
    // To TypeScript, an object that leaves out a field such as `constructor` still has the one that it inherits.
    const inherited = name in Object.prototype && !name.startsWith('__') ? ` | Object['${name}']` : '';
    return `${label}?: ${text}${inherited} | undefined`;
  });
  return about.size > 0 ? block(members) : `{ ${members.join('; ')} }`;
}

function propertyName(name: string): string {
  if (/^[A-Za-z_]\w*$/.test(name)) return name;
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(name).replace(/[<\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, escaped);
}
