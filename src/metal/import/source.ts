import type * as z from 'zod';
import { describeIssues } from '../../kube/crd.ts';
import { UsageError } from '../../kube/errors.ts';
import type { Labels } from '../../kube/selector.ts';
import type { Manifest } from './manifests.ts';

/** One of MetalLB's objects, with the fields that we understand. */
export interface Source<Spec> {
  readonly name: string;
  readonly namespace?: string;
  readonly labels: Labels;
  readonly spec: Spec;
  readonly note: (text: string) => void;
}

function isSet(value: unknown): boolean {
  const isEmpty = typeof value === 'object' && Object.keys(value ?? {}).length === 0;
  return !isEmpty && value !== '';
}

/** Hands out a kind's objects, and notes each field that the schema does not know. */
export class Sources {
  readonly notes: string[] = [];
  readonly #unread: Set<Manifest>;

  constructor(manifests: readonly Manifest[]) {
    this.#unread = new Set(manifests);
  }

  take<Schema extends z.ZodObject>(kind: string, schema: Schema): Source<z.infer<Schema>>[] {
    const matching = [...this.#unread].filter(
      (each) => each.kind === kind && each.apiVersion.startsWith('metallb.io/'),
    );
    return matching.map((manifest) => {
      this.#unread.delete(manifest);
      const { name, namespace, labels } = manifest.metadata;
      const note = (text: string): void => void this.notes.push(`${kind} ${name}: ${text}`);
      const fields = Object.entries(manifest.spec ?? {}).filter(([, value]) => isSet(value));
      const parsed = schema.safeParse(Object.fromEntries(fields));
      if (!parsed.success) throw new UsageError(`${kind} ${name}: ${describeIssues(parsed.error)}`);
      for (const [field, value] of fields) {
        if (!(field in schema.shape) && value !== false) note(`${field} is not supported`);
      }
      return {
        name,
        namespace: namespace ?? undefined,
        labels: labels ?? {},
        spec: parsed.data,
        note,
      };
    });
  }

  /** Notes whatever nobody took. */
  finish(): string[] {
    const rest = [...this.#unread].map(
      ({ kind, metadata }) => `${kind} ${metadata.name}: this kind is not converted`,
    );
    return [...new Set([...this.notes, ...rest])];
  }
}
