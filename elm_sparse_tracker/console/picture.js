// The video with its boxes, and the picking of a target on it. Boxes are [x, y, width, height]
// in the camera's pixels, whatever the size of the JPEG.
'use strict';

const COLOURS = { selected: '#35f06e', lost: '#ff6257', track: '#5fd0ff', detected: '#ffffff' };
const DRAFT_COLOUR = '#ffd23f';
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MAGNIFICATION = 3;
const TAP_RADIUS = 6; // screen pixels
const SMALLEST_SIDE = 3; // camera pixels

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Picture {
  /** `send` takes an action and its fields; `onFreeze` learns whether the picture is frozen. */
  constructor(canvas, send, onFreeze) {
    Object.assign(this, { canvas, send, onFreeze, context: canvas.getContext('2d') });
    this.newest = this.frozen = this.draft = this.drag = null;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.onpointercancel = () => this.resume();
    canvas.onkeydown = (event) => this.key(event);
    canvas.oncontextmenu = (event) => event.preventDefault();
    new ResizeObserver(() => this.draw()).observe(canvas.parentElement);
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
    this.onFreeze(true);
  }

  resume() {
    this.frozen = this.draft = this.drag = null;
    this.onFreeze(false);
    this.draw();
  }

  pick(box, action = 'pick') {
    this.send(action, { frame: this.shown.frame, box: box.map((it) => Math.round(it * 10) / 10) });
    this.resume();
  }

  pointOf(event) {
    const area = this.canvas.getBoundingClientRect();
    return [
      this.shown.width * clamp((event.clientX - area.left) / area.width, 0, 1),
      this.shown.height * clamp((event.clientY - area.top) / area.height, 0, 1),
    ];
  }

  press(event) {
    if (!event.isPrimary) this.resume(); // A second finger or a palm marks nothing.
    if (!this.newest || !event.isPrimary || event.button) return;
    this.freeze();
    this.canvas.setPointerCapture(event.pointerId);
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

  /** Choose another object. Anywhere else, the frame only stays frozen. */
  tap([x, y]) {
    const [under] = this.shown.boxes.filter(({ box: [left, top, width, height] }) =>
      x >= left && x <= left + width && y >= top && y <= top + height);
    if (['track', 'detected'].includes(under?.kind)) this.pick([x, y, 0, 0], 'tap');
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
    if (!this.shown) return;
    const { canvas, context, shown } = this;
    const stage = canvas.parentElement;
    const fit = Math.min(stage.clientWidth / shown.width, stage.clientHeight / shown.height);
    const area = [0, 0, fit * shown.width, fit * shown.height];
    Object.assign(canvas.style, { width: `${area[2]}px`, height: `${area[3]}px` });
    [canvas.width, canvas.height] = [area[2] * devicePixelRatio, area[3] * devicePixelRatio];
    context.scale(devicePixelRatio, devicePixelRatio);
    this.paint([0, 0, shown.width, shown.height], area, shown.boxes);
    if (this.drag) this.paintMagnifier(area[2], area[3]);
  }

  /** Show the pointer's surroundings in the corner that is farthest from the finger. */
  paintMagnifier(width, height) {
    const [x, y] = this.drag.point;
    const side = 0.4 * Math.min(width, height);
    const span = (side * this.shown.width) / width / MAGNIFICATION;
    const atX = x < this.shown.width / 2 ? width - side - 10 : 10;
    const atY = y < this.shown.height / 2 ? height - side - 10 : Math.min(60, height / 5);
    this.paint([x - span / 2, y - span / 2, span, span], [atX, atY, side, side], []);
    this.outline([atX, atY, side, side], 'white');
    this.outline([atX + side / 2 - 2, atY + side / 2 - 2, 4, 4], DRAFT_COLOUR);
  }

  /** Draw a part of the frame, with the objects and the draft, into an area of the canvas. */
  paint(part, area, objects) {
    const { context, shown } = this;
    const scale = area[2] / part[2];
    const place = ([x, y, w, h]) =>
      [area[0] + (x - part[0]) * scale, area[1] + (y - part[1]) * scale, w * scale, h * scale];
    context.save();
    context.beginPath();
    context.rect(...area);
    context.clip();
    context.fillRect(...area);
    context.drawImage(shown.image, ...place([0, 0, shown.width, shown.height]));
    for (const { kind, box, label } of objects) {
      this.outline(place(box), COLOURS[kind], label.trim().slice(0, 32), kind === 'detected');
    }
    if (this.draft) this.outline(place(this.draft), DRAFT_COLOUR);
    context.restore();
  }

  /** A bright line on a black one shows against any background. */
  outline(box, colour, text = '', dashed = false) {
    const { context } = this;
    for (const [strokeStyle, lineWidth] of [['black', 5], [colour, 3]]) {
      Object.assign(context, { strokeStyle, lineWidth });
      context.setLineDash(dashed && lineWidth === 3 ? [7, 5] : []);
      context.strokeRect(...box);
    }
    if (!text) return;
    context.font = '600 14px system-ui, sans-serif';
    const [x, y] = [Math.max(box[0] - 2, 0), Math.max(box[1] - 22, 0)];
    context.fillStyle = colour;
    context.fillRect(x, y, context.measureText(text).width + 10, 20);
    context.fillStyle = 'black';
    context.fillText(text, x + 5, y + 15);
  }
}
