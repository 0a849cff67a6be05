import type { Registry } from 'prom-client';
import type { Api, Selection } from './api.ts';
import type { Backoff } from './backoff.ts';
import type { Clock } from './clock.ts';
import { connect } from './connect.ts';
import { EventRecorder, type Recorder } from './events.ts';
import type { KubeconfigSource } from './kubeconfig.ts';
import type { Logger } from './log.ts';
import { counter, gauge } from './metrics.ts';
import { WorkQueue } from './queue.ts';
import { reflect } from './reflector.ts';
import type { KubeObject, Resource } from './resource.ts';
import { Store, type StoreOptions } from './store.ts';

export type CacheOptions<Raw, T> = StoreOptions<Raw, T> & Selection;

/** One Kubernetes API, as a long-running process sees it. */
export interface Cluster {
  readonly api: Api;
  /** A cache that follows the API until `signal`, or else the process, ends. */
  watch<Raw extends KubeObject, T>(
    resource: Resource<Raw>,
    options: CacheOptions<Raw, T>,
    signal?: AbortSignal,
  ): Store<T, Raw>;
}

/** What a daemon gives to the parts that it runs. */
export interface Runtime extends Cluster {
  readonly clock: Clock;
  readonly log: Logger;
  readonly metrics: Registry;
  readonly events: Recorder;
  /** Aborts when the process is asked to end. */
  readonly signal: AbortSignal;
  /** Where the process keeps its Leases. */
  readonly namespace: string;
  /** Throws unless this process may write now. Kubernetes writes check it by themselves. */
  assertLeading(): void;
  queue(name: string, backoff?: Backoff): WorkQueue;
  /** Another Kubernetes API, under the same leadership. `name` labels its metrics. */
  otherCluster(name: string, source: KubeconfigSource): Cluster;
}

export interface RuntimeOptions extends Pick<
  Runtime,
  'clock' | 'log' | 'metrics' | 'signal' | 'namespace'
> {
  readonly component: string;
  readonly source: KubeconfigSource;
  readonly watchSeconds: number;
  readonly assertLeading: () => void;
}

function openCluster(name: string, source: KubeconfigSource, options: RuntimeOptions): Cluster {
  const { clock, metrics, watchSeconds } = options;
  const log = options.log.child({ api: name });
  const requests = counter(metrics, {
    name: 'fairlead_kubernetes_requests_total',
    help: 'Answered requests to a Kubernetes API.',
    labelNames: ['api', 'method', 'code'],
  });
  const lists = counter(metrics, {
    name: 'fairlead_cache_lists_total',
    help: 'Times that a cache was filled from a whole list.',
    labelNames: ['api', 'kind'],
  });
  const watching = gauge(metrics, {
    name: 'fairlead_cache_watching',
    help: '1 while a cache follows its API, 0 while it cannot.',
    labelNames: ['api', 'kind'],
  });
  const { api } = connect(source, {
    clock,
    beforeWrite: options.assertLeading,
    onResponse: (method, code) => requests.inc({ api: name, method, code }),
  });
  return {
    api,
    watch(resource, cache, signal = options.signal) {
      const store = new Store(cache);
      const { namespace, labelSelector, fieldSelector } = cache;
      const labels = { api: name, kind: resource.kind };
      void reflect(resource, { namespace, labelSelector, fieldSelector }, store, {
        api,
        clock,
        log,
        signal,
        watchSeconds,
        onList: () => lists.inc(labels),
        onHealth: (healthy) => watching.set(labels, Number(healthy)),
      }).then(() => watching.remove(labels));
      return store;
    },
  };
}

export function createRuntime(options: RuntimeOptions): Runtime {
  const { clock, log, metrics, signal, namespace, component, assertLeading } = options;
  const cluster = openCluster('cluster', options.source, options);
  const workQueues = new Map<string, WorkQueue>();
  const queue: Runtime['queue'] = (name, backoff) => {
    const made = new WorkQueue({ name, backoff, clock, log, metrics });
    workQueues.set(name, made);
    return made;
  };
  const backoff = { firstMs: 500, maxMs: 30_000 };
  const events = new EventRecorder({
    api: cluster.api,
    queue: new WorkQueue({ name: 'events', backoff, clock, log, metrics }),
    backlogged: () => [...workQueues.values()].some((each) => each.backlogged),
    clock,
    log,
    component,
  });
  void events.run(signal);
  return {
    ...cluster,
    clock,
    log,
    metrics,
    signal,
    namespace,
    events,
    queue,
    assertLeading,
    otherCluster: (name, source) => openCluster(name, source, options),
  };
}

/** The same cache as `watch` gives, filled once. For commands that read and exit. */
export async function snapshot<Raw extends KubeObject, T>(
  api: Api,
  resource: Resource<Raw>,
  options: CacheOptions<Raw, T>,
): Promise<Store<T, Raw>> {
  const store = new Store(options);
  await store.replace(api.pages(resource, options));
  return store;
}
