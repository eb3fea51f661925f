import { type Location, Range } from 'vscode-languageserver';
import type { Span } from '../../core/diagnostics/diagnostic.ts';
import type { Occurrence } from '../../language/checker/context/observations.ts';
import type { Analysis } from './analysis.ts';
import { locationOf, type Script, scriptOf } from './scripts.ts';

/** One name in one analysis: the declarations that must share it, and their uses. */
export interface Usage {
  readonly analysis: Analysis;
  readonly declarations: ReadonlySet<Occurrence>;
  readonly uses: ReadonlySet<Occurrence>;
}

/** Where the name at `offset` is declared, or the scripts that the `include` there names. */
export function definitions(analysis: Analysis, script: Script, offset: number): Location[] {
  const occurrence = analysis.nameAt(script, offset);
  if (occurrence) return declarationsOf(occurrence).map(({ name }) => locationOf(name.span));
  return analysis.observations.includes
    .filter(({ path }) => scriptOf(path).uri === script.uri && path.start <= offset && offset <= path.end)
    .flatMap((include) => scriptOf(include).members ?? scriptOf(include))
    .map(({ uri }) => ({ uri, range: Range.create(0, 0, 0, 0) }));
}

/** A name that both uses and declares, as in `(o.total,)`, stands for what it uses. */
export function declarationsOf(occurrence: Occurrence): Occurrence[] {
  return occurrence.uses.length > 0 || occurrence.library || !occurrence.declares ? occurrence.uses : [occurrence];
}

/** A name's usage in every analysis, since several open scripts may include the one that declares it. */
export function usagesOf(occurrence: Occurrence, analyses: readonly Analysis[]): Usage[] {
  const keyOf = ({ name }: Occurrence) => `${placeKey(name.span)} ${name.text}`;
  const wanted = new Set(declarationsOf(occurrence).map(keyOf));
  return analyses.flatMap((analysis) => {
    const all = [...analysis.observations.occurrences.values()].filter((it) => it.name.text === occurrence.name.text);
    const declarations = new Set(all.filter((it) => it.declares && wanted.has(keyOf(it))));
    for (const { namesakes } of declarations) for (const namesake of namesakes) declarations.add(namesake);
    const uses = new Set(
      all.filter((it) => it.uses.some((used) => declarations.has(used)) || (it.library && occurrence.library)),
    );
    return declarations.size + uses.size > 0 ? { analysis, declarations, uses } : [];
  });
}

export function references(usages: readonly Usage[], withDeclarations: boolean): Location[] {
  const spans = usages
    .flatMap(({ declarations, uses }) => [...(withDeclarations ? declarations : []), ...uses])
    .map(({ name }) => name.span)
    .sort((one, other) => one.file.name.localeCompare(other.file.name) || one.start - other.start);
  return [...new Map(spans.map((span) => [placeKey(span), span])).values()].map(locationOf);
}

/** A key for a place, which is the same in every analysis. */
export function placeKey(span: Span): string {
  return `${span.start} ${scriptOf(span).identity}`;
}
