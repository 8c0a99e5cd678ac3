// Sort a table by the title that is clicked: numbers from the top, names in order, unknowns last.
const collator = new Intl.Collator(undefined, {numeric: true});
function sortBy(title) {
  const table = title.closest('table'), column = title.cellIndex, rows = [...table.tBodies[0].rows];
  const isNumber = rows.some(row => 'value' in row.cells[column].dataset);
  const before = title.getAttribute('aria-sort');
  const sign = (before ? before === 'ascending' : isNumber) ? -1 : 1;
  rows.sort((...pair) => {
    const [first, second] = pair.map(row => row.cells[column]);
    if (!isNumber) return sign * collator.compare(first.textContent, second.textContent);
    const [a, b] = [first, second].map(cell => Number(cell.dataset.value));
    return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  });
  table.querySelector('[aria-sort]')?.removeAttribute('aria-sort');
  title.setAttribute('aria-sort', sign < 0 ? 'descending' : 'ascending');
  table.tBodies[0].append(...rows);
  table.parentElement.scrollTop = 0;
}

const dialog = document.querySelector('dialog');
document.addEventListener('click', ({target}) => {
  if (dialog.open) dialog.close();
  else if (target.closest('th')) sortBy(target.closest('th'));
  else if (target.hash) openSection(target.hash);
  else if (target.closest('.frame')) {
    dialog.style.cssText = target.closest('.pictures').style.cssText;
    dialog.replaceChildren(target.closest('figure').cloneNode(true));
    dialog.showModal();
  }
});

function openSection(hash) {
  document.getElementById(hash.slice(1))?.setAttribute('open', '');
}
openSection(location.hash);
