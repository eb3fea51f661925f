// Makes the `Runtime` of src/targets/module/unused-methods.ts, from which `iql compile` takes what a module needs.

import { parseAst } from 'rolldown/parseAst';
import { bundle } from './bundle.mjs';
import { packagesIn } from './notices.mjs';

/** `lazy` is the plugin that says where the libraries of `core/values/lazy` are. */
export async function bundleRuntime(lazy) {
  const options = { write: false, metafile: true, format: 'esm', plugins: [lazy] };
  const { outputFiles, metafile } = await bundle('src/targets/module/runtime.ts', options);
  const packages = packagesIn(metafile);
  if (packages.length > 0)
    throw new Error(`modules would lack a notice for ${packages}: load it in src/core/values/lazy`);
  return outlined(outputFiles[0].text);
}

export function outlined(code) {
  return { code, parts: parseAst(code).body.flatMap(partsOf) };
}

const part = (needs, node, span) => ({ needs, mentions: [...new Set(mentionsIn(node))], span });

function partsOf(node) {
  if (node.type === 'ExportNamedDeclaration' && !node.declaration)
    return node.specifiers.map(({ exported, local }) => part([exported.name], local));
  if (node.type === 'VariableDeclaration') return node.declarations.flatMap(partsOf);
  const { type } = node.init ?? node;
  if (/Function/.test(type)) return [part([node.id.name], node)];
  // Any other statement runs as the module loads, whether or not its result is used.
  return /^Class/.test(type) ? partsOfClass(node.id.name, node.init ?? node) : [part([], node)];
}

function partsOfClass(name, { superClass, body: { body: members } }) {
  const isNamedMethod = ({ type, kind, computed, key }) =>
    type === 'MethodDefinition' && kind !== 'constructor' && !computed && key.type === 'Identifier';
  const others = members.filter((member) => !isNamedMethod(member));
  const needs = others.some((member) => member.static || member.computed || member.type === 'StaticBlock')
    ? []
    : [name];
  return [
    { needs, mentions: [name, ...new Set(mentionsIn([superClass, others]))] },
    ...members
      .filter(isNamedMethod)
      .map(({ key, value, start, end }) => part([name, `.${key.name}`], value, [start, end])),
  ];
}

/** Every variable that the code names, every property that it reads, and every text that could name a property. */
function* mentionsIn(node) {
  if (node === null || typeof node !== 'object') return;
  if (node.type === 'Identifier') yield node.name;
  else if (node.type === 'MemberExpression' && !node.computed)
    yield* [...mentionsIn(node.object), `.${node.property.name}`];
  else {
    if (node.type === 'ObjectPattern') for (const { key } of node.properties) if (key?.name) yield `.${key.name}`;
    const text = node.type === 'TemplateElement' ? node.value.cooked : node.value;
    if (typeof text === 'string' && /^[\w$]+$/.test(text)) yield `.${text}`;
    for (const [role, child] of Object.entries(node)) if (role !== 'key' || node.computed) yield* mentionsIn(child);
  }
}
