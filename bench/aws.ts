// Bindings against the stand-in for AWS, with the controller's default flags unless a line says so.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { addApp, type App } from '../lab/aws/app.ts';
import { addBindings, numbers, whenAllReady } from '../lab/aws/fleet.ts';
import { startAwsSite } from '../lab/aws/site.ts';
import type { Daemon } from '../lab/cluster/fairlead.ts';
import { Lab } from '../lab/lab.ts';
import { inParallel, waitFor } from '../lab/wait.ts';
import { pods } from '../src/kube/builtin.ts';

const bindings = 1000;
const samples = 40;
/** Keeps the samples within the default budget of four registrations a second. */
const pauseMs = 300;

function spread(times: number[]): string {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number): string =>
    (sorted[Math.ceil(share * sorted.length) - 1] ?? NaN).toFixed(0);
  return `median ${at(0.5)} ms, p95 ${at(0.95)} ms, worst ${at(1)} ms of ${times.length}`;
}

function residentMemory({ process: { pid = 0 } }: Daemon): string {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const megabytes = (field: string): string =>
    (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) / 1024).toFixed(0);
  return `${megabytes('VmRSS')} MB, peak ${megabytes('VmHWM')} MB`;
}

/** From sending the pod's status to the API server, until RegisterTargets arrives at AWS. */
async function timeRegistration(app: App, name: string): Promise<number> {
  const uid = (await app.get(pods, name))?.metadata.uid ?? '';
  const before = app.calls(/^RegisterTargets/).length;
  const conditions = ['ContainersReady', 'Ready'].map((type) => ({ type, status: 'True' }));
  const started = performance.now();
  await app.site.cluster.api.patch(
    pods,
    { ...app.pod(name), uid },
    { status: { conditions } },
    { subresource: 'status' },
  );
  const call = await waitFor('RegisterTargets', () => app.calls(/^RegisterTargets/)[before]);
  return call.at - started;
}

export async function measure(): Promise<{ work: string; result: string }[]> {
  const lab = new Lab();
  try {
    const site = await startAwsSite(lab);
    const { cloud, account } = site.aws;
    account.targetTiming.healthyAfterMs = 0;
    const fleet = await addApp(site, 'fleet');
    await inParallel(numbers(bindings), 16, async (i) => {
      await fleet.addService(`web-${i}`, { clusterIP: 'None' });
      await fleet.addPod(`web-${i}`, {
        labels: { app: `web-${i}` },
        address: `10.0.${100 + (i >> 8)}.${i & 255}`,
      });
    });
    const groups = await addBindings(fleet, bindings, (i) => `web-${i}`);
    const probe = await addApp(site, 'probe');
    await inParallel(numbers(samples + 1), 16, (i) => probe.addPod(`pod-${i}`, { ready: false }));
    await probe.bind();
    // At the default four registrations a second, setting up alone would take four minutes.
    const setUp = await site.startController({ args: ['--aws-api-throttle=elbv2:.*=1000:1000'] });
    await whenAllReady(fleet);
    await setUp.stop();

    cloud.latencyMs = 50;
    const before = cloud.calls.length;
    const restarted = performance.now();
    const controller = await site.startController({ args: [] });
    const unread = (): number => {
      const read = new Set(cloud.calls.slice(before).map(({ input }) => input.TargetGroupArn));
      return groups.filter(({ arn }) => !read.has(arn)).length;
    };
    await waitFor('the sweep to begin', () => unread() < bindings);
    const duringSweep = await timeRegistration(probe, `pod-${samples}`);
    await waitFor('the sweep to end', () => unread() === 0, { intervalMs: 250 });
    const sweepSeconds = (performance.now() - restarted) / 1000;
    const changes = cloud
      .writes(before)
      .filter(({ input }) => input.TargetGroupArn !== probe.group.arn).length;

    const times: number[] = [];
    for (const i of numbers(samples)) {
      await sleep(pauseMs);
      times.push(await timeRegistration(probe, `pod-${i}`));
    }
    return [
      {
        work: `A pod turns ready among ${bindings} bindings, until RegisterTargets`,
        result: spread(times),
      },
      {
        work: `Restart over ${bindings} settled bindings, AWS answering in 50 ms`,
        result: `${changes} changes in AWS; all checked in ${sweepSeconds.toFixed(1)} s`,
      },
      {
        work: 'A pod turns ready during that restart, until RegisterTargets',
        result: `${duringSweep.toFixed(0)} ms`,
      },
      {
        work: `Resident memory with ${bindings} bindings, Services and pods`,
        result: residentMemory(controller),
      },
    ];
  } finally {
    await lab.stop();
  }
}
