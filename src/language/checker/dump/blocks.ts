// The statements that declare schemas, pathways and templates.

import { type HistoryTable, subjectOf } from '../../../core/typed/histories.ts';
import type { Source, TableSchema } from '../../../core/typed/schema.ts';
import { showName } from '../../../core/typed/type.ts';
import { readsSchema, shapeNow, sourceShape } from '../../pathways/shapes.ts';
import { spellName, textOf } from '../../syntax/source-text.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { subjectName } from '../catalog/publications.ts';
import { splitName } from '../catalog/schema-graph.ts';
import { MAIN, type SchemaDefinition, type Template } from '../catalog/schemas.ts';
import type { Binders, Phrase } from './binders.ts';
import type { StandIn } from './earlier.ts';
import { type KeepsElements, StepWriter } from './steps.ts';
import { fromClause, locationText } from './tables.ts';

export interface BlockStatement {
  /** The names that the statement declares. */
  readonly names: readonly string[];
  readonly relations: readonly string[];
  /** The pieces of its text, in order. */
  readonly parts: readonly (string | Phrase)[];
}

export function templateBlock({ name, parameters, body }: Template): BlockStatement {
  const text = `template ${spellName(name)}(${parameters.map(spellName).join(', ')}) {${textOf(body)}}`;
  return { names: [name], relations: [], parts: [text] };
}

export function historyBlock({ declarations, schemas }: Catalog, table: HistoryTable): BlockStatement {
  const [schema, own] = splitName(schemas, table.history.of);
  const of = schema === MAIN ? spellName(own) : `${spellName(schema)}.${showName(own)}`;
  const relations = subjectOf(declarations, table) ? [table.history.of, schema] : [];
  return { names: [table.name], relations, parts: [`history ${spellName(table.name)} of ${of};`] };
}

export function sourceBlock(
  { name, source, remote }: { readonly name: string; readonly source: Source; readonly remote?: true },
  tables: readonly TableSchema[],
  pathOf: (source: Source) => string,
): BlockStatement {
  const text = `${remote ? 'remote ' : ''}schema ${spellName(name)}${fromClause(source, pathOf)};`;
  return { names: [name, ...tables.map((table) => table.name)], relations: [], parts: [text] };
}

export class DerivedBlocks {
  constructor(
    private readonly catalog: Catalog,
    private readonly phraseOf: Binders['phraseOf'],
    private readonly keepsElements: KeepsElements,
  ) {}

  of(definition: Exclude<SchemaDefinition, { kind: 'base' }>): BlockStatement {
    const name = spellName(definition.name);
    const block =
      definition.kind === 'pathway'
        ? this.pathway(definition, this.relationsIn(definition.from))
        : {
            names: [definition.name],
            relations: definition.members.flatMap((member) => this.relationsIn(member)),
            parts: [`schema ${name} = union ${definition.members.map(spellName).join(', ')};`],
          };
    return definition.materialized ? { ...block, parts: [...block.parts, `\nmaterialize ${name};`] } : block;
  }

  /** Unlike other pathways, a stand-in must not come after the views of `main`, since those may read it. */
  ofStandIn(standIn: StandIn): BlockStatement {
    const { from } = standIn;
    const block = this.pathway(standIn, from === MAIN ? [...shapeNow(this.catalog, MAIN).keys()] : [from]);
    const comment = `// ${spellName(from).replace(/[\r\n]/g, ' ')} as it was before it evolved, for the views of that time.\n`;
    return { ...block, parts: [comment, ...block.parts] };
  }

  private relationsIn(schema: string): string[] {
    const { catalog } = this;
    if (schema !== MAIN) return [schema];
    return [...shapeNow(catalog, MAIN).keys(), ...[...catalog.views.keys()].filter((it) => !readsSchema(catalog, it))];
  }

  private pathway({ name, pathway, from, steps }: StandIn, relations: readonly string[]): BlockStatement {
    const writer = new StepWriter(this.catalog, sourceShape(this.catalog, from), this.keepsElements);
    for (const step of steps) writer.write(step);
    const lines = writer
      .finish()
      .flatMap(({ head, query, body = '' }) => [`  ${head}`, query ? this.phraseOf(query, body) : '', ';\n']);
    const head = `pathway ${spellName(pathway)}: ${spellName(from)} -> ${spellName(name)} {\n`;
    return { names: [name, pathway], relations, parts: [head, ...lines, '}'] };
  }
}

export function policyBlocks({ policies, schemas }: Catalog, phraseOf: Binders['phraseOf']): BlockStatement[] {
  return Array.from(policies, ([table, { critical, backlog, every }]) => {
    const [schema, own] = splitName(schemas, table);
    const name = schema === MAIN ? spellName(own) : `${spellName(schema)}.${showName(own)}`;
    const fields: BlockStatement['parts'][] = [];
    if (critical) fields.push(['critical: ', phraseOf(critical, textOf(critical.text))]);
    if (backlog !== null) fields.push([`backlog: ${backlog}`]);
    if (every !== null) fields.push([`every: '${every}'`]);
    const parts = fields.flatMap((field, i) => (i > 0 ? [', ', ...field] : field));
    return { names: [], relations: [table], parts: [`policy ${name} (`, ...parts, ');'] };
  });
}

export function publicationStatements(catalog: Catalog, pathOf: (source: Source) => string): string[] {
  return catalog.publications.map((publication) => {
    const subject = subjectName(catalog, publication) ?? publication.name;
    const [schema, own] = splitName(catalog.schemas, subject);
    const name = schema === MAIN ? spellName(own) : `${spellName(schema)}.${showName(own)}`;
    const { target } = publication;
    // What a step has renamed still goes to the table that it had.
    const table = target.options.table ?? splitName(catalog.schemas, publication.name)[1];
    const options = subject === publication.name ? target.options : { ...target.options, table };
    return `publish ${name} to ${locationText({ ...target, options }, pathOf)};\n`;
  });
}
