import type { Span } from '../../../core/diagnostics/diagnostic.ts';
import {
  call,
  comprehension,
  constant,
  each,
  field,
  generator,
  grouped,
  orEmpty,
  struct,
} from '../../../core/typed/build.ts';
import type { Expr, Qualifier } from '../../../core/typed/expr.ts';
import { BOOL, list } from '../../../core/typed/type.ts';
import type * as syntax from '../../syntax/ast.ts';
import { labelOf } from '../../syntax/mentions.ts';
import { textOf } from '../../syntax/source-text.ts';
import type { Checker } from '../context/checker.ts';
import { GROUPED_FUNCTION, type Scope, withGrouped, withLocal } from '../context/meaning.ts';
import { Operation } from '../context/operation.ts';
import { quoted, snippet } from '../context/wording.ts';
import { withinLimits } from '../limits.ts';
import { checkArgument, checkCondition, checkLocalLet, checkValue } from './expression.ts';
import { bindPattern } from './patterns.ts';

type Written<Kind> = Extract<syntax.Qualifier, { kind: Kind }>;

export function checkComprehension(
  checker: Checker,
  { qualifiers, head }: Extract<syntax.Expression, { kind: 'comprehension' }>,
  scope: Scope,
): Expr {
  const bindings = new Bindings(checker, scope);
  const last = qualifiers.at(-1);
  for (const qualifier of qualifiers) {
    if (qualifier.kind !== 'order') bindings.add(qualifier);
  }
  const result = checkValue(checker, 'a comprehension', head, bindings.scope);
  return last?.kind === 'order' ? bindings.ordered(last, result) : comprehension(bindings.qualifiers, result);
}

/** The qualifiers of one comprehension so far, and the names that they bind. */
class Bindings {
  qualifiers: Qualifier[] = [];
  /** The places of the generators among `qualifiers`. */
  private generators: Span[] = [];
  private readonly names = new Set<string>();
  private readonly onName = (name: string) => this.names.add(name);

  constructor(
    private readonly checker: Checker,
    public scope: Scope,
  ) {}

  add(qualifier: Exclude<syntax.Qualifier, { kind: 'order' }>): void {
    switch (qualifier.kind) {
      case 'generator':
        this.generate(qualifier);
        break;
      case 'filter':
        this.filter(checkCondition(this.checker, 'a condition', qualifier.condition, this.scope), qualifier.condition);
        break;
      case 'let':
        this.scope = checkLocalLet(this.checker, qualifier, this.scope, this.onName);
        break;
      case 'group':
        this.group(qualifier);
        break;
    }
  }

  /** Builds `orderBy [{key1, …, keyN, head} | …]`. */
  ordered({ keys }: Written<'order'>, head: Expr): Expr {
    const values = keys.map(({ value }) => checkValue(this.checker, '`order by`', value, this.scope));
    const descending = keys.map((key) => key.descending);
    const rows = comprehension(this.qualifiers, struct([...values, head]));
    return call('orderBy', list(head.type), rows, constant(list(BOOL), descending));
  }

  private filter(condition: Expr, syntax: { readonly span: Span }): void {
    this.qualifiers.push({ kind: 'filter', condition, written: this.checker.written(syntax) });
  }

  private generate({ pattern, source, span }: Written<'generator'>): void {
    const written = checkArgument(this.checker, source, this.scope);
    const collection = new Operation(this.checker, 'a generator', source.span).attempt((it) => it.collection(written));
    const loop = generator(pattern.kind === 'name' ? pattern.name.text : 'item', orEmpty(collection));
    this.qualifiers.push(Object.assign(loop, { written: this.checker.written(source) }));
    const { qualifiers, generators } = this;
    if (generators.push(span) === 2 && this.scope.globals) {
      this.checker.observations?.joins.set(generators[0], { qualifiers, generators });
    }
    this.scope = bindPattern(this.checker, pattern, { value: loop.variable, span: source.span }, this.scope, {
      onName: this.onName,
      onCondition: (condition) => this.filter(condition, { span }),
    });
  }

  /** Replaces the qualifiers so far by `{key, rows} <- group [{key, {the other names}} | …]`. */
  private group({ keys, span }: Written<'group'>): void {
    const values = keys.map(({ value }) => checkValue(this.checker, '`group by`', value, this.scope));
    const keyNames = this.nameKeys(keys);
    const collected = new Map<string, Expr>();
    for (const name of this.names) {
      const meaning = this.scope.locals.get(name, GROUPED_FUNCTION);
      if (keyNames.has(name)) continue;
      if (meaning !== GROUPED_FUNCTION && meaning.kind !== 'function') collected.set(name, meaning);
      else this.scope = withGrouped(this.scope, name, GROUPED_FUNCTION);
    }
    const key = values.length === 1 ? values[0] : struct(values);
    const row = struct([...collected.values()]);
    const pairs = comprehension(this.qualifiers, struct([key, row]));
    const groups = generator('group', withinLimits(grouped(pairs, key.type, row.type)));
    this.qualifiers = [Object.assign(groups, { keyNames: [...keyNames.keys()] })];
    this.generators = [span];

    const [groupKey, rows] = [field(groups.variable, 0), orEmpty(field(groups.variable, 1))];
    for (const [index, name] of [...collected.keys()].entries()) {
      const collection = each(name, rows, (x) => field(x, index));
      this.checker.reporter.grouped.set(collection, name);
      this.scope = withGrouped(this.scope, name, collection);
    }
    for (const [name, index] of keyNames) {
      this.names.add(name);
      const written = labelOf(keys[index]) as syntax.Name;
      const value = values.length === 1 ? groupKey : field(groupKey, index);
      this.checker.observations?.declareLabelled(written, keys[index], ' =', value);
      this.checker.reporter.keys.add(value);
      this.scope = withLocal(this.scope, written, value);
    }
  }

  private nameKeys(keys: readonly syntax.Labelled[]): Map<string, number> {
    const indexes = new Map<string, number>();
    for (const [index, key] of keys.entries()) {
      const name = labelOf(key);
      const example = () => snippet(`name = ${textOf(key.value.span)}`);
      if (name && indexes.has(name.text)) {
        const message = `there is already a key named ${quoted(name.text)}`;
        const hint = `give it another name, as in ${example()}`;
        this.checker.reporter.report({ code: 'repeated-name', span: name.span, message, hint });
      } else if (name) indexes.set(name.text, index);
      else if (key.value.kind !== 'error') {
        const problem = { code: 'unnamed-key', span: key.value.span, message: 'this key needs a name' };
        this.checker.reporter.report({ ...problem, hint: `give it one, as in ${example()}` });
      }
    }
    return indexes;
  }
}
