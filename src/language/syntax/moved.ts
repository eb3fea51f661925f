import type { SourceFile, Span } from '../../core/diagnostics/diagnostic.ts';
import type { Expression, Labelled, Name, Pattern, Qualifier } from './ast.ts';

/** Copies syntax to where the same words stand in `file`, `shift` characters further on. It recurses over the tree. */
export class Mover {
  constructor(
    private readonly file: SourceFile,
    private readonly shift: number,
  ) {}

  span({ start, end }: Span): Span {
    return { file: this.file, start: start + this.shift, end: end + this.shift };
  }

  readonly name = ({ text, span }: Name): Name => ({ text, span: this.span(span) });

  readonly expression = (node: Expression): Expression => {
    const { expression, name, pattern } = this;
    const span = this.span(node.span);
    switch (node.kind) {
      case 'name':
        return { ...node, span, name: name(node.name) };
      case 'lambda':
        return { ...node, span, parameters: node.parameters.map(pattern), body: expression(node.body) };
      case 'let':
        return { ...node, ...this.binding(node), span, body: expression(node.body) };
      case 'if': {
        const [condition, whenTrue, whenFalse] = [node.condition, node.whenTrue, node.whenFalse].map(expression);
        return { ...node, span, condition, whenTrue, whenFalse };
      }
      case 'binary': {
        const operatorSpan = this.span(node.operatorSpan);
        return { ...node, span, operatorSpan, left: expression(node.left), right: expression(node.right) };
      }
      case 'not':
      case 'negate':
      case 'trace':
        return { ...node, span, operand: expression(node.operand) };
      case 'apply':
        return { ...node, span, callee: expression(node.callee), args: node.args.map(expression) };
      case 'field':
        return { ...node, span, of: expression(node.of), name: name(node.name) };
      case 'selector':
        return { ...node, span, path: node.path.map(name) };
      case 'list':
      case 'tuple':
        return { ...node, span, items: node.items.map(expression) };
      case 'record':
        return { ...node, span, fields: node.fields.map((field) => this.labelled(field)) };
      case 'comprehension':
        return { ...node, span, head: expression(node.head), qualifiers: node.qualifiers.map(this.qualifier) };
      case 'scheme':
        return { ...node, span, table: node.table.map(name), attribute: node.attribute && name(node.attribute) };
      case 'int':
      case 'decimal':
      case 'float':
      case 'string':
      case 'bool':
      case 'null':
      case 'void':
      case 'operator':
      case 'error':
        return { ...node, span };
    }
  };

  private readonly qualifier = (node: Qualifier): Qualifier => {
    const span = this.span(node.span);
    switch (node.kind) {
      case 'generator':
        return { ...node, span, pattern: this.pattern(node.pattern), source: this.expression(node.source) };
      case 'filter':
        return { ...node, span, condition: this.expression(node.condition) };
      case 'let':
        return { ...node, ...this.binding(node), span };
      case 'group':
        return { ...node, span, keys: node.keys.map((key) => this.labelled(key)) };
      case 'order':
        return { ...node, span, keys: node.keys.map((key) => ({ ...key, value: this.expression(key.value) })) };
    }
  };

  private readonly pattern = (node: Pattern): Pattern => {
    const span = this.span(node.span);
    switch (node.kind) {
      case 'name':
        return { ...node, span, name: this.name(node.name) };
      case 'wildcard':
        return { ...node, span };
      case 'tuple':
        return { ...node, span, items: node.items.map(this.pattern) };
      case 'literal':
        return { ...node, span, value: this.expression(node.value) };
    }
  };

  private binding({ pattern, parameters, value }: Omit<Extract<Qualifier, { kind: 'let' }>, 'kind'>) {
    return { pattern: this.pattern(pattern), parameters: parameters.map(this.pattern), value: this.expression(value) };
  }

  private labelled<T extends Labelled>(node: T): T {
    const label = node.label && this.name(node.label);
    return { ...node, span: this.span(node.span), label, value: this.expression(node.value) };
  }
}
