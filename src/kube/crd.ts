import * as z from 'zod';
import type { Resource } from './resource.ts';

export interface Column {
  readonly name: string;
  readonly type: 'string' | 'integer' | 'boolean' | 'date';
  readonly jsonPath: string;
  readonly priority?: number;
}

/** A custom resource that we serve. `npm run generate` turns it into a CRD file. */
export interface Definition {
  readonly resource: Resource;
  readonly scope: 'Cluster' | 'Namespaced';
  /** The whole object but its type and metadata. `x-kubernetes-*` keys go in `.meta()`. */
  readonly schema: z.ZodObject;
  readonly shortNames?: readonly string[];
  readonly columns?: readonly Column[];
  /** Versions that are served but not stored. */
  readonly otherVersions?: Readonly<Record<string, z.ZodObject>>;
}

export const intOrString = z
  .union([z.int(), z.string()])
  .meta({ 'x-kubernetes-int-or-string': true });

/** What is wrong with an object, in one line. */
export function describeIssues(error: z.ZodError): string {
  return error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ');
}

function openApiSchema(schema: z.ZodObject): object {
  const whole = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema['x-kubernetes-int-or-string']) delete jsonSchema.anyOf;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      delete jsonSchema.propertyNames;
    },
  });
  const envelope = {
    apiVersion: { type: 'string' },
    kind: { type: 'string' },
    metadata: { type: 'object' },
  };
  return { ...whole, properties: { ...envelope, ...whole.properties } };
}

export function renderCrd(definition: Definition): object {
  const { apiVersion, kind, plural } = definition.resource;
  const [group = '', stored = ''] = apiVersion.split('/');
  const versions = { [stored]: definition.schema, ...definition.otherVersions };
  const age = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      // Deleting a CRD deletes every object of its kind.
      annotations: {
        'helm.sh/resource-policy': 'keep',
        'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
        'kustomize.toolkit.fluxcd.io/prune': 'disabled',
      },
    },
    spec: {
      group,
      scope: definition.scope,
      names: { kind, plural, singular: kind.toLowerCase(), shortNames: definition.shortNames },
      versions: Object.entries(versions).map(([name, schema]) => ({
        name,
        served: true,
        storage: name === stored,
        subresources: 'status' in schema.shape ? { status: {} } : undefined,
        additionalPrinterColumns: [...(definition.columns ?? []), age],
        schema: { openAPIV3Schema: openApiSchema(schema) },
      })),
    },
  };
}
