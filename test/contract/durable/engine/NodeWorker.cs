using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

namespace Joiner.Engine;

/// <summary>Carries an invocation to the app in Node.js, over HTTP where the Functions host uses gRPC.</summary>
public static class NodeWorker
{
    private static readonly JsonSerializerSettings DatesAsText = new() { DateParseHandling = DateParseHandling.None };

    private static readonly HttpClient Http = new(new SocketsHttpHandler { UseProxy = false })
    {
        BaseAddress = new Uri(Setting.Read("ENGINE_WORKER_URL")),
        // The worker applies functionTimeout.
        Timeout = Timeout.InfiniteTimeSpan,
    };

    public static async Task<object?> Invoke(string name, string? payload)
    {
        // An orchestrator's thread blocks on this task, so nothing may continue on that thread.
        using var response = await Http.PostAsync(name, new StringContent(payload ?? "null")).ConfigureAwait(false);
        var text = await response.Content.ReadAsStringAsync().ConfigureAwait(false);
        // The extension finds a failed orchestrator's state in this wording, which is the Functions host's.
        if (!response.IsSuccessStatusCode) throw new Exception($"Result: Failure\nException: {text}\nStack: ");

        var value = JsonConvert.DeserializeObject<JObject>(text, DatesAsText)!;
        return value["json"] is { } json
            ? JsonConvert.DeserializeObject((string)json!, DatesAsText)
            : ((JValue?)(value["string"] ?? value["int"] ?? value["double"]))?.Value;
    }
}
