using Microsoft.Azure.WebJobs.Host.Listeners;

namespace Joiner.Engine;

/// <summary>Makes a host that knows the Durable functions but runs none, like an instance of another scale group.</summary>
sealed class NoListeners : IListenerDecorator, IListener
{
    public IListener Decorate(ListenerDecoratorContext context) => this;

    public Task StartAsync(CancellationToken cancellation) => Task.CompletedTask;

    public Task StopAsync(CancellationToken cancellation) => Task.CompletedTask;

    public void Cancel() { }

    public void Dispose() { }
}
