using Microsoft.Azure.WebJobs;
using Microsoft.Azure.WebJobs.Extensions.DurableTask;
using Microsoft.Azure.WebJobs.Host.Config;

namespace Joiner.Engine;

public static class ClientBinding
{
    /// <summary>Prints what the extension gives a <c>durableClient</c> input, with its local RPC endpoint.</summary>
    [NoAutomaticTrigger]
#pragma warning disable DF0203 // The rule is for apps in .NET. Other languages bind a string.
    public static void Announce([DurableClient] string binding) => Console.WriteLine(binding);
}

/// <summary>The binding must name public URLs too. The client calls none of them while it has the RPC endpoint.</summary>
#pragma warning disable CS0618 // The extension still asks for it.
sealed class UnservedWebHook : IWebHookProvider
{
    public Uri GetUrl(IExtensionConfigProvider extension) =>
        new(new Uri(Setting.Read("ENGINE_WORKER_URL")), "runtime/webhooks/durabletask");
}
