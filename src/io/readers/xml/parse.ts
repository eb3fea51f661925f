import { SaxesParser, type SaxesTagPlain } from 'saxes';
import type { DataFile } from '../../files.ts';
import { failureAt, showText } from '../../messages.ts';
import type { Input } from '../format.ts';
import { BrokenText, Recoder, utf8Chunks } from '../text-stream.ts';
import { DeclaredAttributes } from './attributes.ts';
import { Elements, type XmlDocument } from './elements.ts';
import { Entities } from './entities.ts';

const MOST_NESTED = 10_000;
const MOST_TAGS = 2000;
const MOST_ATTRIBUTES = 1000;
const LONGEST_TEXT = 2 ** 26;
/** A sample has to find the tags as well as the types, so it is this many times as long as those of other files. */
const LONGER_SAMPLE = 8;

const DECLARED_ENCODING = /^<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']/;
const OUTER_DTD = /^\s*[^\s[]+\s+(?:SYSTEM|PUBLIC)\s/;

interface OpenElement {
  readonly tag: string;
  readonly elements: Elements;
  readonly line: number;
  readonly node: number;
  readonly values: (number | string)[];
  text: string;
  /** The last two characters of `text`, which would be slow to take from a text of many pieces. */
  ending: string;
  followsChild: boolean;
}

export async function parseDocument(file: DataFile, input: Input): Promise<XmlDocument> {
  const { sample, options } = input;
  const reader = new DocumentReader(file.name);
  const checked = new Recoder('utf-8');
  try {
    const encoding = options.encoding ?? (await declaredEncoding(file));
    for await (const chunk of utf8Chunks(file, { ...input, options: { encoding } })) {
      if (sample && reader.characters >= LONGER_SAMPLE * sample.bytes) {
        sample.isPartial = true;
        return reader.breakOff();
      }
      for (const bytes of checked.recode(chunk)) reader.write(bytes.toString());
    }
    for (const bytes of checked.recode()) reader.write(bytes.toString());
  } catch (error) {
    if (error instanceof BrokenText) reader.refuse(error.code, error.message, error.hint);
    throw error;
  }
  return reader.end();
}

/** Real UTF-16 is known by its byte order mark; files in UTF-8 often claim to be it. */
async function declaredEncoding(file: DataFile): Promise<string | undefined> {
  for await (const chunk of utf8Chunks(file, { files: [file], options: {} })) {
    const name = DECLARED_ENCODING.exec(chunk.toString('latin1', 0, 1024))?.[1];
    return name && !/^utf-?16/i.test(name) ? name : undefined;
  }
}

function runTogether(before: string, after: string): boolean {
  return (/\S$/.test(before) && /^\S/.test(after)) || (/\d ?$/.test(before) && /^ ?\d/.test(after));
}

class DocumentReader {
  characters = 0;
  private readonly parser = new SaxesParser({ xmlns: false });
  private readonly tags = new Map<string, Elements>();
  private readonly open: OpenElement[] = [];
  private nodes = 0;
  private charactersAtTag = 0;
  private mayBeInEntity = false;
  private isInTag = false;
  private hasOuterDtd = false;
  private lastClosed?: OpenElement;

  constructor(private readonly file: string) {
    const { parser } = this;
    parser.on('error', ({ message }) => this.refuseMalformed(message.replace(/^\d+:\d+: |\.$/g, '')));
    const entities = new Entities(() => this.characters, this.refuse.bind(this));
    parser.ENTITIES = new Proxy({}, { get: (_, name: string) => this.entityText(entities, name) });
    const declared = new DeclaredAttributes(entities, this.refuse.bind(this));
    parser.on('doctype', (doctype) => {
      this.hasOuterDtd = OUTER_DTD.test(doctype) && parser.xmlDecl.standalone !== 'yes';
      entities.declare(doctype);
      declared.declare(doctype);
    });
    parser.on('opentagstart', () => {
      this.isInTag = true;
    });
    parser.on('opentag', (tag) => {
      this.isInTag = false;
      declared.complete(tag.name, tag.attributes);
      this.openElement(tag);
    });
    parser.on('text', (text) => this.addText(text));
    parser.on('cdata', (text) => this.addText(text));
    parser.on('closetag', () => this.closeElement());
  }

  write(text: string): void {
    this.characters += text.length;
    this.parser.write(text);
    const [opened, closed] = [text.lastIndexOf('&'), text.lastIndexOf(';')];
    if (opened !== closed) this.mayBeInEntity = opened > closed;
    if (this.characters - this.charactersAtTag > LONGEST_TEXT) {
      this.refuse('limit', `there are more than ${LONGEST_TEXT} characters between two tags`);
    }
  }

  end(): XmlDocument {
    if (this.mayBeInEntity && this.open.length > 0) this.parser.write(';');
    this.parser.close();
    return this.tags;
  }

  breakOff(): XmlDocument {
    while (this.open.length > 0) this.closeElement();
    return this.tags;
  }

  refuse(code: string, message: string, hint?: string): never {
    throw failureAt(this.file, this.parser.line, code, message, hint);
  }

  private refuseMalformed(reason: string): never {
    const unclosed =
      reason === 'unexpected close tag' ? this.lastClosed : reason.startsWith('unclosed tag') && this.open.at(-1);
    const problem = unclosed ? `the element ${showText(unclosed.tag)} of line ${unclosed.line} is not closed` : reason;
    this.refuse('bad-xml', `this is not well-formed XML: ${problem}`);
  }

  /** The parser takes all from an `&` to the next `;` for a name, however many lines lie between. */
  private entityText(entities: Entities, name: string): string {
    if (!/[\s<>&"']/.test(name)) return entities.textOf(name, this.isInTag);
    const line = this.parser.line - name.split('\n').length + 1;
    const message = 'this is not well-formed XML: an `&` starts no entity';
    throw failureAt(this.file, line, 'bad-xml', message, 'write it as `&amp;`');
  }

  private openElement({ name: tag, attributes }: SaxesTagPlain): void {
    let elements = this.tags.get(tag);
    if (!elements) {
      if (this.tags.size === MOST_TAGS) this.refuse('limit', `there are more than ${MOST_TAGS} different tags`);
      elements = new Elements();
      elements.hasOuterDtd = this.hasOuterDtd;
      this.tags.set(tag, elements);
    }
    const positions = elements.attributes;
    const values: (number | string)[] = [];
    for (const name in attributes) {
      if (name === 'xmlns' || name.startsWith('xmlns:')) continue;
      if (!positions.has(name)) positions.set(name, positions.size);
      values.push(positions.get(name) as number, attributes[name]);
    }
    if (positions.size > MOST_ATTRIBUTES) {
      this.refuse('limit', `the tag ${showText(tag)} has more than ${MOST_ATTRIBUTES} different attributes`);
    }
    if (this.open.length === MOST_NESTED) this.refuse('limit', `elements are nested more than ${MOST_NESTED} deep`);
    const parent = this.open.at(-1);
    parent?.elements.children.add(tag);
    if (parent) parent.followsChild = true;
    this.open.push({
      tag,
      elements,
      line: this.parser.line,
      node: ++this.nodes,
      values,
      text: '',
      ending: '',
      followsChild: false,
    });
    this.charactersAtTag = this.characters;
  }

  private addText(text: string): void {
    const element = this.open.at(-1);
    if (!element) return;
    // Pieces on either side of a child must not run together into one word, or one number such as `1 234`.
    const gap = element.followsChild && runTogether(element.ending, text) ? '\n' : '';
    element.text = element.text === '' ? text.trimStart() : element.text + gap + text;
    element.ending = element.text && (element.ending + text.slice(-2)).slice(-2);
    element.followsChild = false;
    if (element.text.length > LONGEST_TEXT) {
      this.refuse('limit', `the element ${showText(element.tag)} has more than ${LONGEST_TEXT} characters of text`);
    }
  }

  private closeElement(): void {
    this.lastClosed = this.open.pop() as OpenElement;
    const { elements, line, node, text, values } = this.lastClosed;
    elements.add([line, node, this.open.at(-1)?.node ?? 0, text.trimEnd(), values]);
  }
}
