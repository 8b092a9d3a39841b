chrome.runtime.sendMessage({ domain: location.host }, (replies) => {
  document.body.dataset.replies = JSON.stringify(replies);
});
