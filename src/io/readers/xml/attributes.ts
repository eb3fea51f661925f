// What a DOCTYPE says of attributes in the file itself: their default values, and which of them hold words.
import type { Entities } from './entities.ts';

/** A comment, an instruction, quoted text, the start or end of a declaration, a list of choices, or a word. */
const TOKEN = /<!--[\s\S]*?(?:-->|$)|<\?[\s\S]*?(?:\?>|$)|"[^"]*"|'[^']*'|<!\w+|>|\([^()<>]*\)|[^\s"'<>()[\]]+/g;
const QUOTED = /^["']/;

interface Default {
  readonly name: string;
  /** As it is written. */
  readonly literal: string;
  text?: string;
}

interface Declared {
  /** For each attribute. Any type but CDATA is of words, with one space between them and none around them. */
  readonly isWords: Map<string, boolean>;
  readonly defaults: Default[];
}

export class DeclaredAttributes {
  private readonly byTag = new Map<string, Declared>();

  constructor(
    private readonly entities: Entities,
    private readonly refuse: (code: string, message: string, hint?: string) => never,
  ) {}

  declare(doctype: string): void {
    const hiding = new Set<string>();
    let words: string[] = [];
    for (const [token] of doctype.matchAll(TOKEN)) {
      if (token.startsWith('<')) words = [token];
      else if (token === '>') {
        const [kind, first, ...rest] = words.splice(0);
        if (kind === '<!ATTLIST') this.declareList(first, rest);
        else if (kind === '<!ENTITY' && first === '%' && holdsDefault(rest[1] ?? '')) hiding.add(`%${rest[0]};`);
      } else if (hiding.has(token)) {
        const message = 'a parameter entity gives attributes their defaults, and those entities are not expanded';
        this.refuse('bad-xml', message, 'put its content in its place');
      } else words.push(token);
    }
  }

  /** Adds the defaults that an element of this tag lacks, and normalises words. */
  complete(tag: string, attributes: Record<string, string>): void {
    const declared = this.byTag.get(tag);
    if (!declared) return;
    for (const given of declared.defaults) {
      if (Object.hasOwn(attributes, given.name)) continue;
      given.text ??= this.entities.resolve(given.literal, true);
      this.entities.count(given.text.length + 1);
      attributes[given.name] = given.text;
    }
    for (const name in attributes) {
      if (declared.isWords.get(name)) attributes[name] = attributes[name].split(' ').filter(Boolean).join(' ');
    }
  }

  private declareList(tag: string, words: readonly string[]): void {
    const parts = words.filter((word) => word !== '#FIXED');
    for (let at = 0; at < parts.length; at += 3) {
      const [name, type] = [parts[at], parts[at + 1]];
      if (type === 'NOTATION') at++;
      const value = parts[at + 2] ?? '';
      if (!QUOTED.test(value) && value !== '#IMPLIED' && value !== '#REQUIRED') {
        if (!parts.some((part) => QUOTED.test(part))) return;
        const hint = 'give each attribute a name, a type and a default, with no parameter entity';
        this.refuse('bad-xml', 'the defaults in an ATTLIST declaration cannot be read', hint);
      }
      const declared: Declared = this.byTag.get(tag) ?? { isWords: new Map(), defaults: [] };
      this.byTag.set(tag, declared);
      // The first declaration of an attribute holds, even if it gives no default.
      if (declared.isWords.has(name)) continue;
      if (QUOTED.test(value)) declared.defaults.push({ name, literal: value.slice(1, -1) });
      // A parameter entity is not expanded, and may stand for CDATA.
      declared.isWords.set(name, type !== 'CDATA' && !type.startsWith('%'));
    }
  }
}

function holdsDefault(literal: string): boolean {
  return literal.includes('ATTLIST') && /["']|&#/.test(literal.slice(1, -1));
}
