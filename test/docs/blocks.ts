/** A fenced block of a page, with the `text` block that follows it, if any. */
export interface Block {
  readonly language: string;
  readonly file?: string;
  readonly fails: boolean;
  readonly code: string;
  readonly hasOutput: boolean;
}

const BLOCK_AND_OUTPUT = /^(```(.*)\n((?:.*\n)*?)```\n)(\n```text\n(?:.*\n)*?```\n)?/gm;

/** The page with each block followed by what `outputOf` gives for it, in order. `null` leaves a block as it is. */
export async function withOutputs(page: string, outputOf: (block: Block) => Promise<string | null>): Promise<string> {
  let rewritten = '';
  let position = 0;
  for (const match of page.matchAll(BLOCK_AND_OUTPUT)) {
    const [whole, fenced, info, code, written] = match;
    const [language, ...flags] = info.split(' ');
    const file = flags.find((flag) => flag.startsWith('file='))?.slice('file='.length);
    const output = await outputOf({ language, file, fails: flags.includes('fails'), code, hasOutput: !!written });
    rewritten += page.slice(position, match.index);
    rewritten += output === null ? whole : fenced + (output && `\n\`\`\`text\n${output}\`\`\`\n`);
    position = match.index + whole.length;
  }
  return rewritten + page.slice(position);
}
