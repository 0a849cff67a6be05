// The reference of custom resources, from the CRDs that the chart ships.
import { renderCrd, type Definition } from '../../src/kube/crd.ts';
import { code, page, plain, table } from './markdown.ts';

interface Schema {
  type?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema | boolean;
  'x-kubernetes-int-or-string'?: boolean;
}

interface Crd {
  spec: { versions: { storage: boolean; schema: { openAPIV3Schema: Schema } }[] };
}

function typeOf(schema: Schema): string {
  const { items, additionalProperties: values } = schema;
  if (items) return `list of ${typeOf(items)}`;
  if (typeof values === 'object') return `map of ${typeOf(values)}`;
  if (schema.enum) return schema.enum.map((each) => code(String(each))).join(', ');
  return schema['x-kubernetes-int-or-string'] ? 'integer or string' : (schema.type ?? 'any');
}

/** Kubernetes defines what is inside these. */
const isStandard = (name: string, { properties }: Schema): boolean =>
  name === 'conditions' || properties?.matchExpressions !== undefined;

function fieldRows({ properties = {}, required = [] }: Schema, prefix: string): string[][] {
  return Object.entries(properties).flatMap(([name, field]) => {
    if (!prefix && ['apiVersion', 'kind', 'metadata'].includes(name)) return [];
    const notes = [
      required.includes(name) ? 'Required.' : '',
      plain(field.description),
      field.default === undefined ? '' : `Default: ${code(JSON.stringify(field.default))}.`,
    ];
    const inner = field.items ?? field;
    const innerPrefix = `${prefix}${name}${field.items ? '[]' : ''}.`;
    return [
      [code(prefix + name), typeOf(field), notes.filter(Boolean).join(' ')],
      ...(isStandard(name, inner) ? [] : fieldRows(inner, innerPrefix)),
    ];
  });
}

export function resourceReference(definitions: readonly Definition[]): string {
  const blocks = definitions.flatMap((definition) => {
    const { resource, scope, shortNames = [] } = definition;
    const { versions } = (renderCrd(definition) as Crd).spec;
    const schema = versions.find(({ storage }) => storage)?.schema.openAPIV3Schema ?? {};
    const facts = [
      code(resource.apiVersion),
      scope === 'Cluster' ? 'cluster-scoped' : 'namespaced',
      ...shortNames.map((name) => `short name ${code(name)}`),
    ];
    return [
      `## ${resource.kind}`,
      `${facts.join(', ')}. ${plain(schema.description)}`.trim(),
      table(['Field', 'Type', 'Meaning'], fieldRows(schema, '')),
    ];
  });
  return page('Custom resources', blocks);
}
