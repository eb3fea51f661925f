/** The bundler and the test runner both load `file?raw` as the file's text. */
declare module '*?raw' {
  const text: string;
  export default text;
}
