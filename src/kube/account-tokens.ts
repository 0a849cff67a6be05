// Lasting tokens of a ServiceAccount, for processes outside the cluster. Each is a Secret.
import { listAll, type Api } from './api.ts';
import { secrets, type Secret } from './builtin.ts';
import { sleep, type Clock } from './clock.ts';
import { UsageError } from './errors.ts';
import { keyOf, type KubeObject, type ObjectName } from './resource.ts';

type Account = Required<ObjectName>;

const accountLabel = 'fairlead.dev/account';
const tokenWaitMs = 30_000;

/** Oldest first. Their names count up. */
async function tokenSecrets(api: Api, { namespace, name }: Account): Promise<Secret[]> {
  const selection = { namespace, labelSelector: `${accountLabel}=${name}` };
  return (await listAll(api, secrets, selection)).sort((a, b) => serialOf(a) - serialOf(b));
}

function serialOf(secret: KubeObject | undefined): number {
  return Number(secret?.metadata.name.split('.').at(-1) ?? 0);
}

/** The newest token. With `rotate` a new one; the older ones still work. */
export async function accountToken(
  api: Api,
  account: Account & { rotate: boolean },
  clock: Clock,
  signal: AbortSignal,
): Promise<string> {
  const { namespace, name } = account;
  const newest = (await tokenSecrets(api, account)).at(-1);
  const { metadata } =
    newest && !account.rotate
      ? newest
      : await api.create(secrets, {
          type: 'kubernetes.io/service-account-token',
          metadata: {
            namespace,
            name: `${name}.${serialOf(newest) + 1}`,
            labels: { [accountLabel]: name },
            annotations: { 'kubernetes.io/service-account.name': name },
          },
        });
  for (const deadline = clock.elapsed() + tokenWaitMs; clock.elapsed() < deadline;) {
    const token = (await api.get(secrets, metadata, signal))?.data?.token;
    if (token) return Buffer.from(token, 'base64').toString();
    await sleep(clock, 50, signal);
  }
  throw new UsageError(
    `Secret ${keyOf(metadata)} got no token; that cluster's kube-controller-manager must run its serviceaccount-token controller`,
  );
}

/** Ends all but the newest token, and returns how many that was. */
export async function revokeOlderTokens(api: Api, account: Account): Promise<number> {
  const old = (await tokenSecrets(api, account)).slice(0, -1);
  for (const { metadata } of old) await api.delete(secrets, metadata);
  return old.length;
}
