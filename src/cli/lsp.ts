export function lsp(): void {}
