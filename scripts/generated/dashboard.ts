// The Grafana dashboard, from one line a panel.

type Panel = [title: string, unit: string, query: string, legend: string];

const rate = (by: string, series: string): string =>
  `sum by (${by}) (rate(${series}[$__rate_interval]))`;
const slowest = (by: string, histogram: string): string =>
  `histogram_quantile(0.99, ${rate(`le, ${by}`, `${histogram}_bucket`)})`;

// prettier-ignore
const rows: Record<string, Panel[]> = {
  Control: [
    ['Time to converge, p99', 's', slowest('queue', 'fairlead_converge_duration_seconds'), '{{queue}}'],
    ['Reconciles', 'ops', rate('queue, result', 'fairlead_reconciles_total'), '{{queue}} {{result}}'],
    ['Queue depth', 'short', 'sum by (queue) (fairlead_queue_depth)', '{{queue}}'],
    ['Reconcile time, p99', 's', slowest('queue', 'fairlead_reconcile_duration_seconds'), '{{queue}}'],
    ['Kubernetes requests', 'reqps', rate('api, method, code', 'fairlead_kubernetes_requests_total'), '{{api}} {{method}} {{code}}'],
    ['Caches that have lost their API', 'short', 'sum by (api) (1 - fairlead_cache_watching)', '{{api}}'],
    ['Leader', 'short', 'fairlead_leader', '{{instance}}'],
    ['Memory', 'bytes', 'max by (job) (process_resident_memory_bytes{job=~"fairlead.*"})', '{{job}}'],
    ['Processor', 'percentunit', rate('job', 'process_cpu_seconds_total{job=~"fairlead.*"}'), '{{job}}'],
  ],
  'Bare metal': [
    ['Pool addresses', 'short', 'max by (pool, state) (fairlead_pool_addresses)', '{{pool}} {{state}}'],
    ['Services with a problem', 'short', 'max by (reason) (fairlead_services_with_problem)', '{{reason}}'],
    ['Nodes with a BGP session', 'short', 'sum by (peer) (fairlead_bgp_session_up)', '{{peer}}'],
    ['Routes announced', 'short', 'max by (instance) (fairlead_bgp_announced_routes)', '{{instance}}'],
    ['Firewall addresses', 'short', 'max by (state) (fairlead_firewall_addresses)', '{{state}}'],
    ['Firewall packets', 'pps', rate('verdict', 'fairlead_firewall_packets_total'), '{{verdict}}'],
  ],
  Clouds: [
    ['AWS calls', 'reqps', rate('action, code', 'fairlead_aws_calls_total'), '{{action}} {{code}}'],
    ['AWS call time, p99', 's', slowest('action', 'fairlead_aws_call_duration_seconds'), '{{action}}'],
    ['Wait for the AWS budget, p99', 's', slowest('service', 'fairlead_aws_limiter_wait_seconds'), '{{service}}'],
    ['AWS load balancers', 'short', 'max by (state) (fairlead_aws_balancers)', '{{state}}'],
    ['Hetzner requests', 'reqps', rate('api, code', 'fairlead_hetzner_requests_total'), '{{api}} {{code}}'],
    ['Hetzner budget left', 'short', 'min by (api) (fairlead_hetzner_rate_limit_remaining)', '{{api}}'],
  ],
};

const datasource = { type: 'prometheus', uid: '${datasource}' };
const size = { w: 8, h: 8 };
const across = 3;

export function dashboard(): object {
  const panels: object[] = [];
  let top = 0;
  for (const [name, row] of Object.entries(rows)) {
    panels.push({ type: 'row', title: name, gridPos: { x: 0, y: top++, w: 24, h: 1 } });
    row.forEach(([title, unit, expr, legendFormat], index) => {
      const place = { x: (index % across) * size.w, y: top + Math.floor(index / across) * size.h };
      panels.push({
        type: 'timeseries',
        title,
        datasource,
        gridPos: { ...place, ...size },
        fieldConfig: { defaults: { unit, min: 0 } },
        targets: [{ refId: 'A', expr, legendFormat }],
      });
    });
    top += Math.ceil(row.length / across) * size.h;
  }
  return {
    uid: 'fairlead',
    title: 'Fairlead',
    schemaVersion: 39,
    refresh: '30s',
    time: { from: 'now-3h', to: 'now' },
    templating: { list: [{ name: 'datasource', type: 'datasource', query: 'prometheus' }] },
    panels: panels.map((panel, index) => ({ id: index + 1, ...panel })),
  };
}
