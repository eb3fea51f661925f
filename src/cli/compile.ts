export async function compile(_file: string, _options: { output: string }): Promise<number> {
  return 1;
}
