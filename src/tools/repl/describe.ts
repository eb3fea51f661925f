// What the commands say about expressions, names and the warehouse.

import { rowCount } from '../../core/conversions/show.ts';
import { Rejection, type SourceFile } from '../../core/diagnostics/diagnostic.ts';
import { displayWidth, escapeControls, paint } from '../../core/diagnostics/display.ts';
import { closestName } from '../../core/diagnostics/suggest.ts';
import type { TableSchema, ViewSchema } from '../../core/typed/schema.ts';
import { showName, showType } from '../../core/typed/type.ts';
import { Failure } from '../../core/values/failure.ts';
import { showLocation } from '../../io/location.ts';
import { type Catalog, newGlobals, viewWords } from '../../language/checker/catalog/catalog.ts';
import { descriptionOf } from '../../language/checker/catalog/descriptions.ts';
import { pathwayNamed, qualified, showStored, splitName } from '../../language/checker/catalog/schema-graph.ts';
import type { SchemaDefinition, TableShape } from '../../language/checker/catalog/schemas.ts';
import { Checker } from '../../language/checker/context/checker.ts';
import { libraryEntries } from '../../language/checker/context/library.ts';
import { missingArguments, topScope } from '../../language/checker/context/meaning.ts';
import { counted } from '../../language/checker/context/wording.ts';
import { check } from '../../language/checker/expressions/expression.ts';
import { LimitPassed } from '../../language/checker/limits.ts';
import { showColumn } from '../../language/pathways/shapes/show.ts';
import { shapeNow } from '../../language/pathways/shapes.ts';
import { parseExpression } from '../../language/syntax/parse.ts';
import { textOf, unquote } from '../../language/syntax/source-text.ts';
import type { Warehouse } from '../../warehouse/warehouse.ts';
import type { Appearance } from '../output/terminal.ts';

export function typeLine(file: SourceFile, catalog: Catalog): string {
  const bare = file.text.endsWith(';') ? { ...file, text: file.text.slice(0, -1) } : file;
  const { expression, diagnostics } = parseExpression(bare);
  if (diagnostics.length > 0) throw new Rejection(diagnostics);
  const checker = new Checker(catalog);
  checker.allowInliningFor(expression.span);
  try {
    const meaning = check(checker, expression, topScope(newGlobals(catalog.names)));
    const errors = checker.reporter.diagnostics.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Rejection(errors);
    if (meaning.kind !== 'function') return escapeControls(showType(meaning.type));
    const count = missingArguments(meaning);
    return `a function of ${count === 1 ? '1 argument' : `${count} arguments`}; apply it to see the type of its result`;
  } catch (error) {
    throw error instanceof LimitPassed ? new Rejection([error.at(expression.span)]) : error;
  }
}

export function tableListing(warehouse: Warehouse, appearance: Appearance): string[] {
  const { declarations, derived } = warehouse.catalog;
  const lines = [
    ...[...declarations.tables.values()].flatMap((table) => tableLines(table, warehouse, appearance)),
    ...[...derived.keys()].flatMap((schema) => schemaLines(schema, warehouse, appearance)),
  ];
  return lines.length > 0 ? lines : ["No tables. Declare one like this: table orders from 'orders.csv';"];
}

export function viewListing(warehouse: Warehouse, appearance: Appearance): string[] {
  const views = [...warehouse.catalog.declarations.views.values()].filter(({ test }) => !test);
  const lines = views.flatMap((view) => viewLines(view, warehouse, appearance));
  return lines.length > 0 ? lines : ['No views. Declare one like this: view big = [o | o <- orders; o.qty > 9];'];
}

export function testListing(warehouse: Warehouse, appearance: Appearance): string[] {
  const tests = [...warehouse.catalog.declarations.views.values()].filter(({ test }) => test);
  const lines = tests.flatMap((test) => viewLines(test, warehouse, appearance));
  return lines.length > 0 ? lines : ['No tests. Declare one like this: test free = [o | o <- orders; o.price = 0];'];
}

export function docLines(typed: string, warehouse: Warehouse, appearance: Appearance): string[] {
  const { catalog } = warehouse;
  const library = libraryEntries();
  if (typed === '') {
    return [...new Set(library.map(({ section }) => section))].flatMap((title) => {
      const names = library.filter(({ section }) => section === title).map(({ name }) => name);
      return described(title, '', names, appearance);
    });
  }
  const name = typed.replace(/;$/, '').replace(/^`.*`$/, unquote);
  const table = catalog.declarations.tables.get(name);
  const about = descriptionLines(catalog, name, appearance);
  if (table) return [...tableLines(table, warehouse, appearance), ...about];
  const ofSchemas = schemaDoc(name, warehouse, appearance);
  if (ofSchemas.length > 0) return ofSchemas;
  const view = catalog.declarations.views.get(name);
  const definition = catalog.views.get(name) ?? catalog.names.get(name);
  if (definition && 'globals' in definition) {
    const parameters = 'parameters' in definition ? definition.parameters.map(({ span }) => textOf(span)) : [];
    const word = 'reads' in definition ? viewWords(definition) : 'let';
    const head = [word, showName(name), ...parameters].join(' ');
    const source = `${head} = ${textOf(definition.value.span)};`.split(/\r?\n/).map(escapeControls);
    return [...(view ? viewLines(view, warehouse, appearance) : []), ...about, ...source];
  }
  const entry = library.find((candidate) => candidate.name === name);
  if (!entry) {
    const closest = closestName(name, [...catalog.names.keys(), ...library.map((candidate) => candidate.name)]);
    const hint = closest ? `did you mean \`${closest}\`?` : '`:doc` alone lists the functions of the library';
    throw new Failure('unknown-name', `nothing is named \`${name}\``, hint);
  }
  const paragraphs = entry.doc.split('\n').flatMap((line) => indented(line.split(' '), appearance));
  return [paint(appearance, 'strong', [name, ...entry.parameters].join(' ')), ...paragraphs];
}

function descriptionLines(catalog: Catalog, name: string, appearance: Appearance): string[] {
  const { text, columns } = descriptionOf(catalog, name);
  const texts = [...(text ? [text] : []), ...Array.from(columns, ([column, about]) => `${showName(column)}: ${about}`)];
  return texts.flatMap((it) => it.split('\n')).flatMap((line) => indented(line.split(' '), appearance));
}

/** Describes a schema, a derived table, a pathway or a template. It is empty for any other name. */
function schemaDoc(name: string, warehouse: Warehouse, appearance: Appearance): string[] {
  const { schemas, derived } = warehouse.catalog;
  const template = schemas.templates.get(name);
  if (template) {
    const head = `template ${showName(name)}(${template.parameters.map(showName).join(', ')})`;
    return `${head} {${textOf(template.body)}}`.split(/\r?\n/).map(escapeControls);
  }
  const pathway = pathwayNamed(schemas, name);
  if (pathway)
    return [`${definitionLine(pathway)}; \`explain ${showName(name)};\` shows its steps`].map(escapeControls);
  const definition = schemas.definitions.get(name);
  if (definition) return [escapeControls(definitionLine(definition)), ...schemaLines(name, warehouse, appearance)];
  const [schema, own] = splitName(schemas, name);
  const table = derived.get(schema)?.shape.get(own);
  return table ? derivedLines(name, table, warehouse, appearance) : [];
}

function definitionLine(definition: SchemaDefinition): string {
  const name = showName(definition.name);
  if (definition.kind === 'base') return `schema ${name}`;
  if (definition.kind === 'union') return `schema ${name} = union ${definition.members.map(showName).join(', ')}`;
  return `pathway ${showName(definition.pathway)}: ${showName(definition.from)} -> ${name}`;
}

function schemaLines(schema: string, warehouse: Warehouse, appearance: Appearance): string[] {
  return [...shapeNow(warehouse.catalog, schema)].flatMap(([own, table]) => {
    const name = qualified(schema, own);
    const stored = warehouse.catalog.declarations.tables.get(name);
    return stored ? tableLines(stored, warehouse, appearance) : derivedLines(name, table, warehouse, appearance);
  });
}

/** A virtual table's rows are not counted, since that would compute them. */
function derivedLines(
  name: string,
  table: TableShape,
  { catalog, database }: Warehouse,
  appearance: Appearance,
): string[] {
  const view = catalog.declarations.views.get(name);
  const facts = view ? `${rowCount(database.sizeOf(view))}, materialised` : 'derived';
  const columns = table.attributes.map(({ name, value }) => showColumn(name, value.type, table.keys?.includes(value)));
  return described(showStored(catalog, name), facts, withCommas(columns), appearance);
}

function withCommas(items: readonly string[]): string[] {
  return items.map((item, i) => (i + 1 < items.length ? `${item},` : item));
}

function tableLines(table: TableSchema, { catalog, database }: Warehouse, appearance: Appearance): string[] {
  const columns = table.columns.map(({ name, type }, i) => showColumn(name, type, table.key.includes(i)));
  const { source, remote } = table;
  const from = source ? `, from ${source.env ? showLocation(source) : source.path}` : '';
  const of = table.history ? `, history of ${showStored(catalog, table.history.of)}` : '';
  const facts = (remote ? 'remote' : rowCount(database.table(table).size)) + from + of;
  return described(showStored(catalog, table.name), facts, withCommas(columns), appearance);
}

function viewLines(view: ViewSchema, { catalog, database }: Warehouse, appearance: Appearance): string[] {
  const parts = showType(view.definition.type).split(/(?<=,) /);
  const facts = view.test
    ? `${viewWords(view)}, ${counted(database.failuresOf(view), 'failure')}`
    : rowCount(database.sizeOf(view));
  return described(showStored(catalog, view.name), facts, parts, appearance);
}

function described(title: string, facts: string, words: readonly string[], appearance: Appearance): string[] {
  const remark = facts && ` ${paint(appearance, 'faint', `(${escapeControls(facts)})`)}`;
  return [paint(appearance, 'strong', escapeControls(title)) + remark, ...indented(words, appearance)];
}

/** As many words on each line as fit. */
function indented(words: readonly string[], { width }: Appearance): string[] {
  const lines: string[] = [];
  let room = 0;
  for (const word of words.map(escapeControls)) {
    const needed = displayWidth(word) + 1;
    if (needed > room) {
      lines.push(' ');
      room = width - 1;
    }
    lines[lines.length - 1] += ` ${word}`;
    room -= needed;
  }
  return lines;
}
