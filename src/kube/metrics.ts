import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

export interface MetricSpec<Label extends string> {
  readonly name: string;
  readonly help: string;
  readonly labelNames?: readonly Label[];
}

// These return the metric of that name when it exists, because leadership can begin many times.

export function counter<L extends string>(registry: Registry, spec: MetricSpec<L>): Counter<L> {
  const known = registry.getSingleMetric<L>(spec.name);
  return known instanceof Counter ? known : new Counter({ ...spec, registers: [registry] });
}

export function gauge<L extends string>(registry: Registry, spec: MetricSpec<L>): Gauge<L> {
  const known = registry.getSingleMetric<L>(spec.name) as Gauge<L> | undefined;
  return known ?? new Gauge({ ...spec, registers: [registry] });
}

const buckets = [0.005, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60, 300];

/** A histogram of seconds. */
export function timer<L extends string>(registry: Registry, spec: MetricSpec<L>): Histogram<L> {
  const known = registry.getSingleMetric<L>(spec.name) as Histogram<L> | undefined;
  return known ?? new Histogram({ ...spec, buckets, registers: [registry] });
}
