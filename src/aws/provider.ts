import type { Provider, ProviderSettings } from '../targets/provider.ts';
import { AwsClient, type AwsSettings } from './api/client.ts';
import { bindingCommands } from './binding/commands.ts';
import { startBindings } from './binding/controller.ts';
import type { BindingSettings } from './binding/settings.ts';
import { Takeover, type TakeoverSettings } from './takeover.ts';

export interface AwsProviderSettings extends ProviderSettings {
  readonly api: AwsSettings;
  readonly bindings: BindingSettings;
  /** Unset when there is no Lease of the original's to hold. */
  readonly takeover?: TakeoverSettings;
  readonly defaultTargetType: 'instance' | 'ip';
  readonly featureGates: Readonly<Record<string, boolean>>;
}

export function awsProvider(settings: AwsProviderSettings): Provider {
  const reading = new AwsClient({
    ...settings.api,
    beforeWrite() {
      throw new Error('this command only reads');
    },
  });
  return {
    ...bindingCommands(reading, settings.bindings),

    start(runtime) {
      const takeover = settings.takeover && new Takeover(runtime, settings.takeover);
      const aws = new AwsClient({
        ...settings.api,
        metrics: runtime.metrics,
        beforeWrite() {
          runtime.assertLeading();
          takeover?.assertHeld();
        },
      });
      const bindings = startBindings(runtime, aws, settings.bindings);
      const lead = (term: AbortSignal): Promise<void> => bindings.lead(term);
      return Promise.resolve({
        notReady: () => bindings.notReady(),
        admission: bindings.admission,
        lead: (term) => (takeover ? takeover.run(lead, term) : lead(term)),
      });
    },
  };
}
