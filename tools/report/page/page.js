// The summary, the list of workloads, and the plots of what is chosen. content.h describes the content.
/* global amount, counted, lasting, moment, period, byId, html, link, pagedTable, hideTip, Plot, sparkline, markIcon */

const content = JSON.parse(byId('content').textContent);
const {summary} = content;
const gaps = summary.gaps.map(gap => ({...gap, from: Date.parse(gap.from) / 1000, to: Date.parse(gap.to) / 1000}));
const FINDINGS_A_LIST = 5;
const PRICE_HINT = 'To see cost, set price_per_hour on each pool under node_autoscaling.pools. ' +
  'It is recorded from then on.';

const changes = workload => workload.writes + workload.observed;
const limited = workload => Math.max(workload.atMaximum, workload.atCpuLimit);
const ranked = score => content.workloads.filter(each => score(each) > 0).sort((a, b) => score(b) - score(a));
const shortName = subject => subject.name.replace(/^workload\//, '');
const total = numbers => numbers.reduce((sum, number) => sum + number, 0);

function pointsOf(subject, figure, unit = 1) {
  const numbers = subject.curves[figure] || [];
  const points = [];
  for (let index = 0, to = content.from; index < numbers.length; index += 4) {
    const from = to + numbers[index];
    to = from + numbers[index + 1];
    points.push({from, to, mean: numbers[index + 2] / unit, peak: numbers[index + 3] / unit});
  }
  return points;
}

function peakOf(subject, figure) {
  return Math.max(0, ...(subject.curves[figure] || []).filter((_, index) => index % 4 === 3));
}

const orDash = (value, words) => value ? words(value) : '–';
const COLUMNS = [
  {title: 'Workload', value: shortName, ascending: true},
  {title: 'Replicas', look: 'wide', cell: each => sparkline(pointsOf(each, 'Replicas'), content.from, content.to)},
  {title: 'Peak replicas', look: 'number', value: each => peakOf(each, 'Replicas'), words: amount},
  {title: 'Peak cores', look: 'number wide', value: each => peakOf(each, 'CpuMillicores') / 1000, words: amount},
  {title: 'Replica-hours', look: 'number wide', value: each => each.replicaHours, words: amount},
  {title: 'Writes', look: 'number', value: each => each.writes, words: amount},
  {title: 'Only observed', look: 'number wide', value: each => each.observed, words: amount},
  {title: 'At maximum', look: 'number wide', value: each => each.atMaximum, words: lasting},
  {title: 'At CPU limit', look: 'number wide', value: each => each.atCpuLimit, words: lasting},
].filter(({title}) => title !== 'Only observed' || summary.observed > 0);
const FIRST_ORDER = summary.observed > summary.writes.scalings ? 'Only observed' : 'Writes';

const state = {
  from: content.from,
  to: content.to,
  workload: ranked(changes)[0] || content.workloads[0],
  column: COLUMNS.find(({title}) => title === FIRST_ORDER),
  ascending: false,
};

// The summary

function drawTotals() {
  const {scalings, pool_orders: orders, node_removals: removals} = summary.writes;
  const missing = total(gaps.map(gap => gap.seconds));
  const unpriced = summary.unpriced_pools.length ? `Without ${summary.unpriced_pools.join(', ')}: no price` : '';
  const tiles = [
    ['Node-hours', summary.node_hours === null ? '–' : amount(summary.node_hours),
      `At most ${counted(peakOf(content.cluster, 'Nodes'), 'node')}${missing ? '; gaps are not counted' : ''}`],
    summary.cost === null ? ['Cost', '–', 'No pool has a price_per_hour'] :
      ['Cost', amount(summary.cost), unpriced || 'In the currency of price_per_hour'],
    ['Writes', amount(scalings + orders + removals),
      `${counted(scalings, 'scaling')}, ${counted(orders, 'node order')}, ${counted(removals, 'node removal')}`],
    ...summary.failed ? [['Failed', amount(summary.failed), 'Or not known to have been applied']] : [],
    ...summary.observed ? [['Only observed', amount(summary.observed), 'Changes that it would have made']] : [],
    ['Failovers', amount(summary.failovers),
      missing ? `${counted(gaps.length, 'gap')}, ${lasting(missing)} in all` : 'No gaps'],
  ];
  byId('totals').append(...tiles.map(([title, figure, note]) => html('div', {},
    html('dt', {}, title), html('dd', {class: 'figure'}, figure), html('dd', {class: 'quiet'}, note))));

  const {workloads, decisions} = summary.left_out;
  const left = [decisions && counted(decisions, 'older decision'),
    workloads && `${counted(workloads, 'workload')} that changed least`];
  byId('left-out').hidden = !left.some(Boolean);
  byId('left-out').textContent = `To stay small, this page leaves out ${left.filter(Boolean).join(' and ')}. ` +
    'The totals count them. For more detail, write a report with --since, --until or -n.';
}

function drawFindings(id, items, count, entryOf, nothing) {
  const entries = items.slice(0, FINDINGS_A_LIST).map(entryOf)
    .map(([name, note]) => html('li', {}, name, html('span', {class: 'quiet'}, note)));
  const rest = count - entries.length;
  const last = count === 0 ? nothing : rest > 0 && `And ${amount(rest)} more`;
  byId(id).append(...entries, ...last ? [html('li', {class: 'quiet'}, last)] : []);
}

function drawSummary() {
  const scope = content.namespace ? ` in the namespace ${content.namespace}` : '';
  byId('span').textContent = `${period(content.from, content.to)} · ${counted(summary.workloads, 'workload')}${scope}`;
  byId('version').textContent = `Written by Tidewater ${content.version}.`;
  drawTotals();

  const named = each => link(shortName(each), () => choose(each, 'start'));
  const said = parts => parts.filter(Boolean).join(', ');
  const [changed, atLimit] = [ranked(changes), ranked(limited)];
  drawFindings('changed', changed, changed.length, each => [named(each), said([
    each.writes && counted(each.writes, 'write'), each.observed && `${amount(each.observed)} observed`,
  ])], 'No workload was scaled.');
  drawFindings('limited', atLimit, atLimit.length, each => [named(each), said([
    each.atMaximum && `${lasting(each.atMaximum)} at maxReplicas`,
    each.atCpuLimit && `${lasting(each.atCpuLimit)} at CPU limit`,
  ])], 'No workload was held by maxReplicas or its CPU limit.');

  const incidents = [
    ...content.failovers.map(each => ({
      from: each.time - each.leaderless, to: each.time,
      words: `${each.to} took over from ${each.from}${each.leaderless ? ` after ${lasting(each.leaderless)}` : ''}`,
    })),
    ...gaps.map(gap => ({...gap, words: `no data for ${lasting(gap.seconds)}`})),
  ].sort((a, b) => b.from - a.from);
  const visit = ({from, to}) => {
    const room = Math.max(to - from, 30, 10 * content.cluster.step);
    zoom(from - room, to + room);
    byId('nodes').scrollIntoView();
  };
  drawFindings('incidents', incidents, summary.failovers + gaps.length,
    each => [link(moment(each.from), () => visit(each)), each.words], 'None.');
}

// Plots, and the decisions under them

function lineOf(subject, figure, label, look, unit = 1) {
  return {label, look, points: pointsOf(subject, figure, unit)};
}

function decisionsTable(marks, count, withSubjects) {
  const shown = marks.filter(mark => mark.time >= state.from && mark.time < state.to).reverse();
  const headings = ['Time (UTC)', ...withSubjects ? ['Subject'] : [], 'Change', 'Outcome', 'Reason'];
  const rowOf = mark => html('tr', {},
    html('td', {class: 'time'}, moment(mark.time)),
    withSubjects ? html('td', {class: 'who'}, mark.subject) : [],
    html('td', {class: 'change'}, markIcon(mark), mark.change || 'note'),
    html('td', {class: `outcome ${mark.kind === 'done' ? '' : mark.kind}`}, mark.outcome),
    html('td', {class: 'reason'}, mark.reason));
  const cut = count > marks.length ? `The page holds the newest ${amount(marks.length)} of ${amount(count)}.` : '';
  return html('div', {class: 'decisions'}, html('h3', {}, 'Decisions'), cut ? html('p', {class: 'notice'}, cut) : [],
    shown.length ? pagedTable(headings.map(title => html('th', {}, title)), shown, rowOf, 8) :
      html('p', {class: 'quiet'}, 'None in this time.'));
}

// A plot without data gives way to its `otherwise`, if it has one.
function drawSubject(place, owners, plotsOf) {
  const marks = owners.flatMap(owner => owner.marks).sort((a, b) => a.time - b.time);
  const view = {from: state.from, to: state.to, width: place.clientWidth, gaps, failovers: content.failovers, zoom};
  const plots = plotsOf(marks).flatMap(spec => {
    const lines = spec.lines.filter(line => line.points.some(point => !line.optional || point.peak > 0));
    if (lines.length === 0) return spec.otherwise ? html('p', {class: 'notice'}, spec.otherwise) : [];
    return new Plot({height: 120, marks: [], ...spec, lines}, view).draw();
  });
  const {step} = owners[0];
  const grain = step > 1 ? `Lines are means over ${lasting(step)} or more, and the shade reaches the peak.` : '';
  const withSubjects = marks.some(mark => mark.subject !== owners[0].name);
  place.replaceChildren(html('div', {class: 'subject'}, html('p', {class: 'quiet'}, grain), plots,
    decisionsTable(marks, total(owners.map(owner => owner.markCount)), withSubjects)));
}

function drawNodes() {
  const pool = content.pools[byId('pool').selectedIndex - 1];
  const subject = pool || content.cluster;
  drawSubject(byId('nodes'), pool ? [pool] : [content.cluster, ...content.pools], marks => [
    {title: 'Load', unit: 'cores', lines: [
      lineOf(subject, 'CpuMillicores', 'Used', 'teal', 1000),
      lineOf(subject, 'CpuRequestMillicores', 'Requested', 'blue', 1000),
      lineOf(subject, 'CpuAllocatableMillicores', 'Allocatable', 'grey dashed', 1000)]},
    {title: 'Size', unit: 'nodes', whole: true, marks, otherwise: 'No node was recorded in this time.', lines: [
      lineOf(subject, 'Nodes', pool ? 'Machines' : 'Registered', 'blue'),
      lineOf(subject, 'TargetNodes', 'Target', 'grey dashed')]},
    {title: 'Waiting for a node', unit: 'pods', whole: true, height: 60, lines: [
      {...lineOf(subject, 'PendingPods', 'Pending', 'red'), optional: true}]},
    {title: 'Cost', unit: 'per hour', height: 80, otherwise: PRICE_HINT, lines: [
      lineOf(subject, 'CostMicrosPerHour', 'Machines × price_per_hour', 'teal', 1e6)]},
  ]);
}

function drawWorkload() {
  const subject = state.workload;
  byId('chosen').hidden = !subject;
  if (!subject) return;
  byId('chosen-name').textContent = subject.name;
  drawSubject(byId('workload'), [subject], marks => [
    {title: 'Load', unit: 'cores', otherwise: 'No CPU use was recorded for this workload.', lines: [
      lineOf(subject, 'CpuMillicores', 'Used', 'teal', 1000),
      lineOf(subject, 'ForecastMillicores', 'Forecast', 'amber dashed', 1000),
      lineOf(subject, 'CpuRequestMillicores', 'Requested by ready pods', 'grey dashed', 1000),
      {...lineOf(subject, 'AtLimitPermille', 'At CPU limit', 'red', 10), strip: true, optional: true}]},
    {title: 'Replicas', unit: 'pods', whole: true, marks, lines: [
      lineOf(subject, 'Replicas', 'Set', 'blue'),
      lineOf(subject, 'ReadyPods', 'Ready', 'grey'),
      lineOf(subject, 'DesiredReplicas', 'Wanted by Tidewater', 'amber dashed')]},
  ]);
}

function drawPlots() {
  const zoomed = state.from > content.from || state.to < content.to;
  byId('zoom-out').disabled = !zoomed;
  byId('window').className = zoomed ? '' : 'quiet';
  byId('window').textContent = zoomed ? period(state.from, state.to) :
    'Drag across a plot to zoom. Point at a mark for its reason.';
  state.width = byId('nodes').clientWidth;
  hideTip();
  drawNodes();
  drawWorkload();
}

function zoom(from, to) {
  state.from = Math.min(Math.max(content.from, Math.floor(from)), content.to - 1);
  state.to = Math.max(Math.min(content.to, Math.ceil(to)), state.from + 1);
  drawPlots();
}

// The list of workloads

function choose(workload, block) {
  state.workload = workload;
  for (const row of byId('list').querySelectorAll('tbody tr')) row.ariaCurrent = row.workload === workload;
  drawWorkload();
  byId('chosen').scrollIntoView({block});
}

function sortBy(column) {
  state.ascending = column === state.column ? !state.ascending : Boolean(column.ascending);
  state.column = column;
  drawList();
  byId('list').querySelector('th[aria-sort] button').focus();
}

function headingOf(column) {
  const heading = html('th', {class: column.look || ''},
    column.value ? html('button', {type: 'button', click: () => sortBy(column)}, column.title) : column.title);
  if (column === state.column) heading.ariaSort = state.ascending ? 'ascending' : 'descending';
  return heading;
}

function rowOfWorkload(workload) {
  const cells = COLUMNS.slice(1).map(({look, cell, value, words}) =>
    html('td', {class: look}, cell ? cell(workload) : orDash(value(workload), words)));
  const row = html('tr', {'aria-current': workload === state.workload, click: () => choose(workload, 'nearest')},
    html('td', {}, html('button', {type: 'button', class: 'link'}, shortName(workload))), cells);
  return Object.assign(row, {workload});
}

function drawList() {
  const words = byId('search').value.toLowerCase().split(/\s+/);
  const compare = (a, b) => typeof a === 'string' ? a.localeCompare(b) : a - b;
  const found = content.workloads.filter(each => words.every(word => each.name.toLowerCase().includes(word)))
    .map(workload => ({workload, key: state.column.value(workload)}))
    .sort((a, b) => compare(a.key, b.key) * (state.ascending ? 1 : -1))
    .map(({workload}) => workload);
  const nothing = content.workloads.length ? 'No workload has such a name.' : 'No workload had a scaler in this time.';
  byId('list').replaceChildren(found.length ? pagedTable(COLUMNS.map(headingOf), found, rowOfWorkload, 10) :
    html('p', {class: 'quiet'}, nothing));
}

function start() {
  byId('pool').append(html('option', {}, 'Whole cluster'), ...content.pools.map(pool => html('option', {}, pool.name)));
  byId('pool').hidden = content.pools.length === 0;
  byId('pool').addEventListener('change', drawNodes);
  byId('search').addEventListener('input', drawList);
  byId('zoom-out').addEventListener('click', () => zoom(content.from, content.to));
  window.addEventListener('keydown', event => event.key === 'Escape' && hideTip());
  drawSummary();
  drawList();
  drawPlots();
  // A phone fires this as it scrolls, with only the height changed.
  window.addEventListener('resize', () => state.width !== byId('nodes').clientWidth && drawPlots());
}

start();
