// The link to the server, and all of the page but the picture. What the server sends is only ever
// shown as text.
'use strict';

const STALE_SECONDS = 1;
const RECONNECT_SECONDS = 4; // of silence
const WORDS = {
  idle: 'No target', tracking: 'Tracking', lost: 'Lost', no_images: 'No images', behind: 'Busy',
  disabled: 'Stopped', waiting: 'Armed', following: 'Following', holding: 'Holding',
};

const now = () => performance.now() / 1000;
const isLive = document.body.classList.contains('live');
const picture = new Picture(send);

let socket = null;
let state = {};
let heard = -Infinity; // when the last message came, or the last attempt to connect began
let clockOffset = Infinity; // our clock minus the server's, plus the link's least delay
let refusal = '';
let noticeTimer = 0;
let seekingUntil = 0;

function send(action, fields = {}) {
  if (socket?.readyState === WebSocket.OPEN) {
    socket.send(JSON.stringify({ action, seen: state.time, ...fields }));
  } else if (['go', 'pick', 'drop', 'set'].includes(action)) {
    notify('There is no connection, so that was not sent.');
  }
}

function connect() {
  disconnect();
  heard = now();
  socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  socket.binaryType = 'arraybuffer';
  socket.onmessage = ({ data }) => {
    [heard, refusal] = [now(), ''];
    if (typeof data === 'string') takeStatus(JSON.parse(data));
    else takeFrame(new Uint8Array(data));
  };
  socket.onclose = async ({ reason }) => {
    disconnect();
    heard = now() - RECONNECT_SECONDS + 1;
    const answer = await fetch(location.href).catch(() => null); // A socket hides its refusal.
    refusal = answer?.status === 403 ? await answer.text() : reason;
  };
}

function disconnect() {
  if (socket) Object.assign(socket, { onmessage: null, onclose: null }).close();
  [socket, state, clockOffset] = [null, {}, Infinity];
  picture.resume();
}

function takeStatus(news) {
  Object.assign(state, news);
  send('alive');
  clockOffset = Math.min(clockOffset + 1e-4, now() - news.time); // It may drift upward too.
  if (news.notice) notify(news.notice);
  if (news.settings) showSettings(news.settings);
  if (news.timeline || news.marks) drawTimeline();
  if (news.problems) {
    $('problems').replaceChildren(...news.problems.map((it) => create('li', { textContent: it })));
  }
  render();
}

async function takeFrame(bytes) {
  const [end, order] = [bytes.indexOf(10), performance.now()];
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  const image = await createImageBitmap(new Blob([bytes.subarray(end + 1)]));
  send('got'); // Only now, so that a slow tablet gets fewer frames too.
  if (!(picture.newest?.order > order)) picture.show({ ...header, image, order });
  if (!isLive && now() > seekingUntil) $('seek').value = header.frame;
}

function notify(text) {
  Object.assign($('notice'), { textContent: text, hidden: false }).scrollIntoView(false);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => { $('notice').hidden = true; }, 8000);
}

/** Return why the picture cannot be trusted, or ''. */
function staleness() {
  const age = (time) => now() - clockOffset - time;
  if (!state.time) return refusal || 'No connection. Trying again…';
  if (!isLive) return '';
  if (age(state.time) > STALE_SECONDS) return 'The link has stalled. This picture is old.';
  if (!picture.newest) return 'No picture yet.';
  const seconds = age(picture.newest.arrival);
  if (seconds > STALE_SECONDS) return `This picture is ${seconds.toFixed(0)} s old.`;
  return state.tracker === 'no_images' ? 'The camera has stopped.' : '';
}

/** Rewriting the same text would make a screen reader repeat it, and would drop a selection. */
function setText(id, text = '') {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function render() {
  const stale = staleness();
  const known = state.time && now() - heard < STALE_SECONDS ? state : {};
  const target = picture.newest?.boxes.find((it) => ['selected', 'lost'].includes(it.kind));
  $('stale').hidden = !stale;
  setText('stale', stale);
  for (const id of ['title', 'message', 'command']) setText(id, known[id]);
  for (const id of ['tracker', 'follower']) {
    setText(id, WORDS[known[id]] ?? 'Unknown');
    $(id).parentElement.dataset.state = known[id] ?? '';
  }
  setText('score', target && !stale ? target.score.toFixed(2) : '–');
  setText('range', target && known.range ? `${Number(known.range).toFixed(1)} m` : '–');
  const isGoing = known.driving && ['waiting', 'following'].includes(known.follower);
  const isBlind = Boolean(stale || picture.frozen || known.picking);
  $('go').disabled = isBlind || isGoing || !known.follower;
  $('driving').hidden = !isGoing;
  setText('advice', known.follower === 'following' ? 'The robot still moves.' : 'Drag a box.');
  const hasTarget = ['tracking', 'lost', 'behind'].includes(known.tracker);
  $('drop').disabled = $('unmark').disabled = !hasTarget;
  if (isLive || !state.length) return;
  for (const button of document.querySelectorAll('[data-save], #copy')) {
    button.disabled = !state.command || button.ariaBusy === 'true';
  }
  $('seek').max = state.length - 1;
  const frame = Number(picture.shown?.frame ?? 0);
  setText('play', state.playing ? 'Pause' : 'Play');
  setText('position', `${(frame / state.fps).toFixed(1)} s\nframe ${frame}`);
}

function showSettings(settings) {
  const names = settings.map((it) => it.name).join();
  if ($('settings').dataset.names !== names) {
    $('settings').dataset.names = names;
    $('settings').replaceChildren(...settings.map(settingRow));
  }
  for (const { name, value } of settings) {
    if ($(name).dataset.value !== String(value)) $(name).value = $(name).dataset.value = value;
  }
}

/** The field goes back to the node's value at once, and shows the new one when the node has it. */
function settingRow({ name, help, choices }) {
  const field = create(choices.length ? 'select' : 'input', { id: name, inputMode: 'decimal' });
  field.append(...choices.map((choice) => new Option(choice)));
  field.onchange = () => {
    send('set', { name, value: field.value.replace(',', '.') });
    field.value = field.dataset.value;
  };
  const row = create('label', { textContent: name.split('/')[1] });
  row.append(field, create('small', { textContent: help }));
  return row;
}

/** The score is the height of the green bars. A loss is red, and a marked box blue. */
function drawTimeline() {
  const bars = state.timeline;
  const canvas = Object.assign($('timeline'), { width: 1600, height: 100 });
  const [context, width] = [canvas.getContext('2d'), canvas.width / bars.length];
  bars.forEach((score, place) => {
    context.fillStyle = score < 0 ? '#c4121a' : '#4caf72';
    context.fillRect(place * width, 100, width + 1, score < 0 ? -100 : -100 * score);
  });
  context.fillStyle = '#0a4fc4';
  for (const frame of state.marks) {
    context.fillRect((frame / state.length) * canvas.width, 0, canvas.width / 250, 100);
  }
}

function stop() {
  send('stop');
  if (staleness()) {
    fetch(`stop${location.search}`, { method: 'POST' })
      .then((answer) => answer.ok || Promise.reject())
      .catch(() => notify('Stop could not be sent. Use the robot’s own stop.'));
  }
}

function seek(frame) {
  picture.resume();
  $('seek').value = frame;
  seekingUntil = now() + 0.5;
  send('seek', { frame: $('seek').value });
}

function play() {
  picture.resume();
  send('play');
}

async function save(button) {
  const name = button.dataset.save;
  button.ariaBusy = 'true';
  notify(`Preparing ${name}. It is saved once the tracker has reached the end.`);
  try {
    const answer = await fetch(name + location.search, { method: 'POST' });
    if (!answer.ok) throw new Error(await answer.text());
    create('a', { href: URL.createObjectURL(await answer.blob()), download: name }).click();
    notify(`${name} is in your downloads.`);
  } catch (error) {
    notify(error.message);
  }
  button.ariaBusy = 'false';
}

// Space must never press the button that has the focus, since that may be Go.
function onKey(event) {
  if (event.key === ' ') event.preventDefault();
  if (event.type === 'keyup') return;
  if (isLive && [' ', 'Escape'].includes(event.key)) stop();
  if (event.key === 'Escape') picture.resume();
  if (isLive || picture.draft) return;
  if (event.key === ' ' && !event.repeat) play();
  if (['ArrowLeft', 'ArrowRight'].includes(event.key) && event.target !== $('seek')) {
    seek(Number($('seek').value) + ARROWS[event.key][0]);
  }
}

addEventListener('keydown', onKey, true);
addEventListener('keyup', onKey, true);
$('stop').onpointerdown = $('stop').onclick = stop;
$('go').onclick = () => {
  send('go');
  $('go').blur(); // A later Enter must not start the robot again.
};
$('drop').onclick = $('unmark').onclick = () => send('drop');
$('resume').onclick = () => picture.resume();
$('play').onclick = play;
$('seek').oninput = () => seek($('seek').value);
$('copy').onclick = () =>
  navigator.clipboard.writeText(state.command).then(() => notify('Copied.'));
for (const button of document.querySelectorAll('[data-save]')) button.onclick = () => save(button);

// Nobody can press Stop on a hidden page, so it leaves, which stops a robot that it drives.
document.onvisibilitychange = () => (document.hidden ? disconnect() : connect());
setInterval(() => {
  if (!document.hidden && now() - heard > RECONNECT_SECONDS) connect();
  render();
}, 200);
if (!document.hidden) connect();
