/** How text should look on one stream. */
export interface Appearance {
  readonly colour: boolean;
  /** In terminal cells; infinite for a file or a pipe. */
  readonly width: number;
}

const STYLES = { strong: '1', faint: '2', error: '1;31', hint: '1;32' };

export type Style = keyof typeof STYLES;

/** Whether the stream leads to a terminal that understands escape sequences. */
export function isCapableTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && process.env.TERM !== 'dumb';
}

export function appearanceOf(stream: NodeJS.WriteStream): Appearance {
  return {
    colour: isCapableTerminal(stream) && !process.env.NO_COLOR,
    // A terminal that was never given a size reports none.
    width: stream.isTTY ? stream.columns || 80 : Infinity,
  };
}

export function paint({ colour }: Appearance, style: Style | undefined, text: string): string {
  return colour && style ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}
