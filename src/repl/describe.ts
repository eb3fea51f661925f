// What the commands say about expressions, names and the warehouse.
import { type Catalog, newOrigin } from '../check/catalog.ts';
import { Checker } from '../check/checker.ts';
import { check } from '../check/expression.ts';
import { libraryEntries } from '../check/library.ts';
import { LimitPassed } from '../check/limits.ts';
import { missingArguments, topScope } from '../check/meaning.ts';
import { type Appearance, paint } from '../cli/terminal.ts';
import type { TableSchema, ViewSchema } from '../core/schema.ts';
import { showName, showType } from '../core/type.ts';
import { Rejection, type SourceFile } from '../diagnostics/diagnostic.ts';
import { displayWidth, escapeControls } from '../diagnostics/display.ts';
import { closestName } from '../diagnostics/suggest.ts';
import { Failure } from '../runtime/failure.ts';
import { parseExpression } from '../syntax/parse.ts';
import { textOf, unquote } from '../syntax/source-text.ts';
import { rowCount } from '../values/show.ts';
import type { Database } from '../warehouse/database.ts';
import type { Warehouse } from '../warehouse/warehouse.ts';

export function typeLine(file: SourceFile, catalog: Catalog): string {
  const { expression, diagnostics } = parseExpression(file.text.endsWith(';') ? withoutLastCharacter(file) : file);
  if (diagnostics.length > 0) throw new Rejection(diagnostics);
  const checker = new Checker(catalog);
  checker.allowInliningFor(expression.span);
  try {
    const meaning = check(checker, expression, topScope(newOrigin(catalog.names)));
    const errors = checker.reporter.diagnostics.filter(({ severity }) => severity === 'error');
    if (errors.length > 0) throw new Rejection(errors);
    if (meaning.kind !== 'function') return escapeControls(showType(meaning.type));
    const count = missingArguments(meaning);
    return `a function of ${count === 1 ? '1 argument' : `${count} arguments`}; apply it to see the type of its result`;
  } catch (error) {
    throw error instanceof LimitPassed ? new Rejection([error.at(expression.span)]) : error;
  }
}

function withoutLastCharacter({ name, text }: SourceFile): SourceFile {
  return { name, text: text.slice(0, -1) };
}

export function tableListing(database: Database, appearance: Appearance): string[] {
  const lines = [...database.declarations.tables.values()].flatMap((table) => tableLines(table, database, appearance));
  return lines.length > 0 ? lines : ["No tables. Declare one like this: table orders from 'orders.csv';"];
}

export function viewListing(database: Database, appearance: Appearance): string[] {
  const lines = [...database.declarations.views.values()].flatMap((view) => viewLines(view, database, appearance));
  return lines.length > 0 ? lines : ['No views. Declare one like this: view big = [o | o <- orders; o.qty > 9];'];
}

export function docLines(typed: string, { catalog, database }: Warehouse, appearance: Appearance): string[] {
  const library = libraryEntries();
  if (typed === '') {
    return [...new Set(library.map(({ section }) => section))].flatMap((title) => {
      const names = library.filter(({ section }) => section === title).map(({ name }) => name);
      return described(title, '', names, appearance);
    });
  }
  const name = typed.replace(/;$/, '').replace(/^`.*`$/, unquote);
  const table = catalog.declarations.tables.get(name);
  if (table) return tableLines(table, database, appearance);
  const view = catalog.declarations.views.get(name);
  const definition = catalog.views.get(name) ?? catalog.names.get(name);
  if (definition && 'origin' in definition) {
    const parameters = 'parameters' in definition ? definition.parameters.map(({ span }) => textOf(span)) : [];
    const head = ['reads' in definition ? 'view' : 'let', showName(name), ...parameters].join(' ');
    const source = `${head} = ${textOf(definition.value.span)};`.split(/\r?\n/).map(escapeControls);
    return [...(view ? viewLines(view, database, appearance) : []), ...source];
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

function tableLines(table: TableSchema, database: Database, appearance: Appearance): string[] {
  const columns = table.columns.map(
    ({ name, type }, i) =>
      `${showName(name)}: ${showType(type)}${table.key.includes(i) ? ' key' : ''}${i + 1 < table.columns.length ? ',' : ''}`,
  );
  const facts = rowCount(database.table(table).size) + (table.source ? `, from ${table.source.path}` : '');
  return described(showName(table.name), facts, columns, appearance);
}

function viewLines(view: ViewSchema, database: Database, appearance: Appearance): string[] {
  const parts = showType(view.definition.type).split(/(?<=,) /);
  return described(showName(view.name), rowCount(database.sizeOf(view)), parts, appearance);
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
