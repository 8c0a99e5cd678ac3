// The video with its boxes, and the picking of a target on it. Boxes are [x, y, width, height]
// in the camera's pixels, whatever the size of the JPEG.
'use strict';

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MAGNIFICATION = 3;
const TAP_RADIUS = 6; // screen pixels
const SMALLEST_SIDE = 3; // camera pixels

const $ = (id) => document.getElementById(id);
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Picture {
  /** `send` takes an action and its fields. */
  constructor(send) {
    const canvas = $('picture');
    this.send = send;
    this.newest = this.frozen = this.draft = this.drag = null;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => this.resume();
    canvas.onkeydown = (event) => this.key(event);
    canvas.oncontextmenu = (event) => event.preventDefault();
  }

  get shown() {
    return this.frozen ?? this.newest;
  }

  show(frame) {
    if (this.newest !== this.frozen) this.newest?.image.close();
    this.newest = frame;
    if (!this.frozen) this.draw();
  }

  /** A frame without a stamp cannot be named later, so it is picked on while it moves. */
  freeze() {
    if (this.frozen || !this.newest.frame) return;
    this.frozen = this.newest;
    this.send('freeze', { frame: this.frozen.frame });
  }

  resume() {
    this.frozen = this.draft = this.drag = null;
    this.draw();
  }

  pick(box) {
    this.send('pick', { frame: this.shown.frame, box: box.map((it) => Math.round(it * 10) / 10) });
    this.resume();
  }

  pointOf(event) {
    const area = $('picture').getBoundingClientRect();
    return [
      this.shown.width * clamp((event.clientX - area.left) / area.width, 0, 1),
      this.shown.height * clamp((event.clientY - area.top) / area.height, 0, 1),
    ];
  }

  press(event) {
    if (!event.isPrimary) this.resume(); // A second finger or a palm marks nothing.
    if (!this.newest || !event.isPrimary || event.button) return;
    this.freeze();
    $('picture').setPointerCapture(event.pointerId);
    this.drag = { event, point: this.pointOf(event) };
    this.draft = null;
    this.draw();
  }

  move(event) {
    if (!this.drag) return;
    this.drag.point = this.pointOf(event);
    const [[x0, y0], [x, y]] = [this.pointOf(this.drag.event), this.drag.point];
    const { clientX, clientY } = this.drag.event;
    if (this.draft || Math.hypot(event.clientX - clientX, event.clientY - clientY) > TAP_RADIUS) {
      this.draft = [Math.min(x0, x), Math.min(y0, y), Math.abs(x - x0), Math.abs(y - y0)];
    }
    this.draw();
  }

  release(event) {
    if (!this.drag) return;
    this.move(event);
    const box = this.draft;
    this.drag = this.draft = null;
    if (!box) this.tap(this.pointOf(event));
    else if (Math.min(box[2], box[3]) >= SMALLEST_SIDE) this.pick(box);
    this.draw();
  }

  /** Pick the object under a point whose centre is nearest. Elsewhere, the frame stays frozen. */
  tap([x, y]) {
    const offset = ({ box: [left, top, width, height] }) => // in box sizes; 0.5 is the edge
      Math.max(Math.abs((x - left) / width - 0.5), Math.abs((y - top) / height - 0.5));
    const [nearest] = [...this.shown.boxes].sort((a, b) => offset(a) - offset(b));
    const isOther = ['track', 'detected'].includes(nearest?.kind);
    if (isOther && offset(nearest) <= 0.5) this.pick(nearest.box);
  }

  key(event) {
    if (!this.newest || this.drag) return;
    const { width, height, boxes } = this.shown;
    if (event.key === 'Enter' && !event.repeat) {
      if (this.draft) return this.pick(this.draft);
      this.freeze();
      this.draft = [0.45 * width, 0.4 * height, 0.1 * width, 0.2 * height];
    } else if (this.draft && event.key.toLowerCase() === 'n' && boxes.length) {
      this.turn = ((this.turn ?? -1) + 1) % boxes.length;
      this.draft = boxes[this.turn].box;
    } else if (this.draft && event.key in ARROWS) {
      const [dx, dy] = ARROWS[event.key].map((sign) => (sign * width) / 160);
      const [x, y, w, h] = this.draft;
      this.draft = event.shiftKey
        ? [x, y, Math.max(w + dx, SMALLEST_SIDE), Math.max(h + dy, SMALLEST_SIDE)]
        : [clamp(x + dx, 0, width - w), clamp(y + dy, 0, height - h), w, h];
    } else return;
    event.preventDefault();
    this.draw();
  }

  draw() {
    $('frozen').hidden = !this.frozen;
    $('magnifier').hidden = !this.drag;
    if (!this.shown) return;
    const { image, width, height, boxes } = this.shown;
    $('view').style.setProperty('--aspect', width / height);
    Object.assign($('picture'), { width: image.width, height: image.height });
    $('picture').getContext('2d').drawImage(image, 0, 0);
    const draft = this.draft ? [{ kind: 'draft', box: this.draft, label: '' }] : [];
    $('boxes').replaceChildren(...[...boxes, ...draft].map(({ kind, box: [x, y, w, h], label }) => {
      const shares = [y / height, 1 - (x + w) / width, 1 - (y + h) / height, x / width];
      const outline = create('div', { className: y < height / 12 ? `${kind} at-top` : kind });
      outline.style.inset = shares.map((share) => `${100 * share}%`).join(' ');
      outline.append(create('span', { textContent: label }));
      return outline;
    }));
    if (this.drag) this.drawMagnifier();
  }

  /** Show the pointer's surroundings, on the side of the picture that the finger leaves free. */
  drawMagnifier() {
    const { image, width } = this.shown;
    const [x, y] = this.drag.point.map((it) => (it * image.width) / width);
    const side = ($('magnifier').width = $('magnifier').height = $('magnifier').clientWidth);
    const span = (side * image.width) / $('picture').clientWidth / MAGNIFICATION;
    const context = $('magnifier').getContext('2d');
    context.drawImage(image, x - span / 2, y - span / 2, span, span, 0, 0, side, side);
    context.fillStyle = '#ffd23f';
    context.fillRect(side / 2 - 1, 0, 2, side);
    context.fillRect(0, side / 2 - 1, side, 2);
    $('magnifier').className = x < image.width / 2 ? 'right' : '';
  }
}
