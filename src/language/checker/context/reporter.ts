import type { Diagnostic, Note, SourceFile, Span } from '../../../core/diagnostics/diagnostic.ts';
import { closestName } from '../../../core/diagnostics/suggest.ts';
import type { Expr } from '../../../core/typed/expr.ts';
import { showName } from '../../../core/typed/type.ts';
import type { Name } from '../../syntax/ast.ts';
import { textOf } from '../../syntax/source-text.ts';
import { isInLibrary, isLibraryName, libraryDefinitions, usageHint } from './library.ts';
import type { Advice, Argument, FunctionValue, Meaning } from './meaning.ts';
import { quoted } from './wording.ts';

/** A suggestion compares every known name, so a script with very many mistakes gets them only for the first. */
const MOST_SUGGESTIONS = 200;

export interface Problem extends Advice {
  readonly code: string;
  readonly span: Span;
  readonly message: string;
  /** The message without its subject. Inside the library, the function that the script named becomes the subject. */
  readonly complaint?: string;
  /** The values at fault, the likeliest first. */
  readonly culprits?: readonly Meaning[];
  readonly notes?: readonly Note[];
}

/** A call that is being checked, or a `let` that is being read again. */
interface Frame extends Pick<FunctionValue, 'binding' | 'habit'> {
  readonly title: string | null;
  /** The call. When the library calls a function that a script gave it, the place where the script named that. */
  readonly site: Span;
  readonly args: readonly Argument[];
}

/** Collects diagnostics, each at the place where the script's author can mend it, and one for each place. */
export class Reporter {
  readonly diagnostics: Diagnostic[] = [];
  readonly frames: Frame[] = [];
  /** The collections that `group by` made, with the names that they were made from. */
  readonly grouped = new WeakMap<Expr, string>();
  /** The values of the keys of `group by`. */
  readonly keys = new WeakSet<Meaning>();
  /** The number of problems so far, including those that were not reported because their place had one already. */
  problemCount = 0;
  private readonly places = new Map<SourceFile, Set<string>>();
  private suggestions = 0;

  /** Nothing is reported at a place where `earlier` has reported something. */
  constructor(private readonly earlier?: Reporter) {}

  report(found: Problem): void {
    this.problemCount++;
    let problem = this.explainGrouping(found);
    let libraryCall: Span | undefined;
    let called: string | undefined;
    const notes = [...(problem.notes ?? [])];
    for (let i = this.frames.length - 1; i >= 0 && !this.isReported(problem.span); i--) {
      const { site, binding, habit } = this.frames[i];
      if (isInLibrary(site)) continue;
      if (isInLibrary(problem.span)) {
        if (this.isReported(site)) return;
        libraryCall = site;
        problem = atLibraryCall(problem, this.frames[i]);
      }
      if (binding && contains(binding.home, problem.span)) {
        if (!called) notes.push({ message: `here, inside ${quoted(binding.name)}`, span: problem.span });
        called = binding.name;
        problem = { ...problem, span: site, fix: undefined };
      }
      if (habit && contains(site, problem.span)) problem = { ...problem, ...habit };
    }
    if (this.isReported(problem.span)) return;
    this.silence(problem.span);
    if (problem.code === 'not-a-function') problem = this.explainHiding(problem);
    if (called) problem = { ...problem, message: `in this use of ${quoted(called)}, ${problem.message}` };
    else if (libraryCall) this.silence(libraryCall);
    const { code, message, span, hint, fix } = problem;
    this.diagnostics.push({
      severity: 'error',
      code,
      message,
      span,
      ...(hint && { hint }),
      ...(fix && { fix }),
      ...(notes.length > 0 && { notes }),
    });
  }

  /** Nothing more is reported at exactly this place. */
  silence(span: Span): void {
    const places = this.places.get(span.file) ?? new Set();
    this.places.set(span.file, places.add(placeKey(span)));
  }

  /** A "did you mean" for a name, if one of `known` is close to it. */
  suggest(name: Name, known: Iterable<string>): Advice | undefined {
    const closest = this.suggestions++ < MOST_SUGGESTIONS ? closestName(name.text, known) : undefined;
    if (closest === undefined) return undefined;
    return { hint: `did you mean ${quoted(closest)}?`, fix: { span: name.span, text: showName(closest) } };
  }

  private isReported(span: Span): boolean {
    return !!this.places.get(span.file)?.has(placeKey(span)) || !!this.earlier?.isReported(span);
  }

  /** A name of the library that is no function has been taken by the script. */
  private explainHiding(problem: Problem): Problem {
    const name = textOf(problem.span);
    if (!isLibraryName(name) || !libraryDefinitions().get(name)?.parameters.length) return problem;
    const hint = problem.culprits?.some((culprit) => this.keys.has(culprit))
      ? `the key ${quoted(name)} hides the function of that name: write \`group by k = …\`, and \`${name}: k\` for the field`
      : `the script's own ${quoted(name)} hides the function of that name: give it another name`;
    return { ...problem, hint };
  }

  private explainGrouping(problem: Problem): Problem {
    // The group is being aggregated already, and its values are at fault.
    if (problem.complaint?.startsWith('needs a collection of')) return problem;
    for (const culprit of problem.culprits ?? []) {
      const name = culprit.kind === 'function' ? undefined : this.grouped.get(culprit);
      if (name === undefined) continue;
      const hint = `after \`group by\`, ${quoted(name)} is the collection of its values in the group: aggregate it with \`sum\`, \`count\`, \`min\` or \`max\`, or make what you need a key and use it by its name`;
      return { ...problem, hint };
    }
    return problem;
  }
}

function placeKey({ start, end }: Span): string {
  return `${start}-${end}`;
}

function contains(outer: Span, inner: Span): boolean {
  return outer.file === inner.file && outer.start <= inner.start && inner.end <= outer.end;
}

function atLibraryCall(problem: Problem, { title, site, args }: Frame): Problem {
  const written = args.filter((arg) => !isInLibrary(arg.span));
  const [culprit] = (problem.culprits ?? []).flatMap((value) => written.filter((arg) => arg.value === value));
  return {
    ...problem,
    span: culprit?.span ?? site,
    message: title && problem.complaint ? `${quoted(title)} ${problem.complaint}` : problem.message,
    hint: problem.hint ?? usageHint(title),
    fix: undefined,
  };
}
